"""Each zip here is a finished study as a release left it. Never change one; for a new format, add one.

`PYTHONPATH=tests python tests/releases/test_stored_results.py` writes that of the current format.
"""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from support.endpoint import Endpoint
from support.studies import StudyFolder

import murkbench
from murkbench.cli import main
from murkbench.errors import MurkbenchError
from murkbench.report.tables import read_csv
from murkbench.settings import parse_yaml
from murkbench.store.files import FORMAT

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def released(request, study):
    shutil.unpack_archive(request.param, study.root)
    study.config = parse_yaml((study.root / "config.yaml").read_text())
    for model in study.config["models"].values():
        model["base_url"] = study.endpoint.url
    return study


def includes(rows, stored):
    """A later release may add rows and columns, and raise the versions in a signature. The numbers stay."""
    return all(any(kept(old, row) for row in rows) for old in stored)


def kept(old, row):
    if not (old | {"signature": row["signature"]}).items() <= row.items():
        return False
    return unversioned(old["signature"]) <= unversioned(row["signature"])


def unversioned(signature):
    return {re.sub(r"^(v:|clean:\w+-)\d+$", r"\1", part) for part in signature.split("|")}


@pytest.mark.parametrize("deleted", [(), ("predictions", "scores")])
def test_stored_results_open_with_no_request(released, deleted):
    stored = released.table()
    for folder in deleted:
        shutil.rmtree(released.results / folder)
    assert released.run_jobs() == 0 and bool(released.last_plan.unassembled) == bool(deleted)
    assert not released.plan().unscored
    assert len(stored) > 50 and includes(released.table(), stored)


@pytest.mark.filterwarnings("ignore:these results are in format 1")
@pytest.mark.parametrize("place", ["results", "bundle.zip"])
def test_stored_results_load_as_they_are(released, place):
    results, stored = murkbench.load(released.root / place), released.table()
    for column in ("value", "ci_low", "ci_high"):
        assert results.scores[column].tolist() == [float(row[column]) for row in stored]
    assert len(results.items(dataset="photos", noise="clean", restoration="none", prompt_noise="none")) == 3
    for table in released.results.glob("tables/*.csv"):
        assert list(read_csv(table)[0]) == list(results.table(table.name))[: len(read_csv(table)[0])]


@pytest.mark.parametrize("pattern", ["lock.json", "journal/*/*/*.jsonl"])
def test_a_newer_format_is_refused_before_any_request(released, pattern):
    shutil.rmtree(released.results / "predictions")
    path = next(released.results.glob(pattern))
    path.write_text(path.read_text().replace('"format": ', '"format": 9'))
    with pytest.raises(MurkbenchError, match=r"format 9\d.*Upgrade murkbench"):
        released.run_jobs()
    assert not released.endpoint.take()


if __name__ == "__main__":
    assert not (HERE / f"format-{FORMAT}.zip").exists()
    with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint:
        made = StudyFolder(Path(folder), endpoint)
        made.dataset |= {"noises": {"gaussian_noise": [3], "blank": None}, "restorations": ["denoise"], "limit": 3}
        made.dataset |= {"prompt_noise": {"typos": [3], "with": []}, "repeats": 2}
        exam = {"questions": {"generate": "multiple_choice", "count": 2}, "page": {"dpi": 40}}
        made.config["datasets"]["exam"] = exam | {"noises": {"page_blur": [2]}, "decoding": {"temperature": 1}}
        made.config["metrics"]["caption"] = ["bleu", "rouge_l", "cider"]
        made.run_jobs()
        main(["export", str(made.write()), "-o", f"{folder}/bundle.zip"])
        # These name the folder that the study was in.
        shutil.rmtree(made.results / "runs")
        for name in ("manifest.json", "inventory.json"):
            (made.results / name).unlink(missing_ok=True)
        shutil.make_archive(str(HERE / f"format-{FORMAT}"), "zip", folder)
