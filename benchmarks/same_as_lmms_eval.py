"""Whether lmms-eval and murkbench send the same ChartQA requests to one endpoint, and give the same score.

`python benchmarks/same_as_lmms_eval.py CHARTQA LMMS_PYTHON`. CHARTQA is a folder with test_human.json,
test_augmented.json and png/. LMMS_PYTHON is that of an environment with `pip install lmms-eval==0.7.3 'filelock<3.25'`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import murkbench

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.endpoint import Endpoint, reply, sent_parts

CHARTQA, LMMS_PYTHON = Path(sys.argv[1]).resolve(), sys.argv[2]
FILES = [CHARTQA / f"test_{kind}.json" for kind in ("human", "augmented")]
ROWS = [row for file in FILES for row in json.loads(file.read_text())]


def answer(body: dict) -> tuple:
    """Right, nearly right or wrong, in ways that the rule has to tell apart."""
    prompt = sent_parts(body)[-1]
    number, label = next((n, row["label"]) for n, row in enumerate(ROWS) if prompt.startswith(row["query"].strip()))
    value = float(label) if label.replace(".", "", 1).isdecimal() else None
    near = [f"{value * 1.04:g}", f"{value * 1.06:g}", f"{value * 100:g}%"] if value else [label.upper(), "none", label]
    return reply([label, f"{label}.", *near][number % 5])


def theirs(folder: Path, url: str) -> float:
    """Its own chartqa task, pointed at a local file in the hub's layout."""
    rows = [
        {"type": "human_test", "question": row["query"], "answer": row["label"]}
        | {"image": {"bytes": (CHARTQA / "png" / row["imgname"]).read_bytes(), "path": row["imgname"]}}
        for row in ROWS
    ]
    features = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=features), folder / "test.parquet")
    shipped = next(Path(LMMS_PYTHON).parents[1].glob("lib/*/site-packages/lmms_eval/tasks/chartqa"))
    (folder / "task").mkdir()
    shutil.copy(shipped / "utils.py", folder / "task")
    source = f"dataset_path: parquet\ndataset_kwargs: {{data_files: {{test: {folder}/test.parquet}}}}\ntask: local\n"
    (folder / "task/local.yaml").write_text(
        source + "".join((shipped / "chartqa.yaml").read_text().partition("test_split:")[1:])
    )
    model = f"model_version=m,base_url={url},api_key=none,httpx_trust_env=False"
    options = ["--model", "openai", "--model_args", model, "--tasks", "local", "--include_path", "task"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": f"{folder}/hub"}
    subprocess.run(
        [LMMS_PYTHON, "-m", "lmms_eval", *options, "--output_path", "out"], cwd=folder, env=environment, check=True
    )
    return json.loads(next(folder.glob("out/**/*results.json")).read_text())["results"]["local"]["relaxed_overall,none"]


def ours(folder: Path, url: str) -> float:
    charts = {"benchmark": "chartqa", "questions": FILES, "images": CHARTQA / "png"}
    study = murkbench.Study({"datasets": {"charts": charts}, "models": {"m": {"base_url": url, "model": "m"}}}, folder)
    study.make([folder / "results/tables/scores.csv"])
    return murkbench.load(folder / "results").scores.value[0]


with tempfile.TemporaryDirectory() as name, Endpoint() as endpoint:
    endpoint.fault = answer
    scores, requests = [], []
    for tool in (theirs, ours):
        scores.append(tool(Path(name), endpoint.url))
        sent = [(sent_parts(body), body["max_tokens"]) for body in endpoint.take()]
        requests.append(Counter((image.shape, text, limit) for (image, text), limit in sent))
print(f"requests: lmms-eval {requests[0].total()}, murkbench {requests[1].total()}")
print(f"those that only one sends: {set(requests[0]) ^ set(requests[1]) or 'none'}")
print(f"relaxed accuracy: lmms-eval {scores[0]:.6f}, murkbench {scores[1]:.6f}")
