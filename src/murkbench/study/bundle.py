"""A study's results in one zip file: to redraw them anywhere, and to go on from them later."""

import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from murkbench.analysis.collected import Collected
from murkbench.errors import MurkbenchError
from murkbench.report.tidy import write_tables
from murkbench.store.files import FORMAT, atomic_path, check_format
from murkbench.store.journal import read_journal
from murkbench.store.layout import Layout
from murkbench.study.grid import Grid
from murkbench.study.inventory import Inventory
from murkbench.study.outputs import drawing_versions, stamped_files, study_key, write_stamp

_INDEX = "bundle.json"
_LARGEST_INPUT_BYTES = 50_000_000
_RESULTS, _STUDY = "results", "study"


def export(grid: Grid, config: Path, base: Path, inputs: set[Path], bundle: Path) -> list[str]:
    """Write a bundle. `inputs` are the files that the config names; gives those that were left out."""
    layout = grid.layout
    kept = {layout.lock, layout.collected, *_current_scores(grid)}
    for cell in grid.cells:
        kept |= {*(layout.root / cell.journal).glob("*.jsonl"), layout.root / cell.dataset.strength(cell.condition)}
    members = {f"{_RESULTS}/{path.relative_to(layout.root).as_posix()}": path for path in kept if path.exists()}
    left_out = []
    for path in sorted(path for path in inputs if path.is_file()):
        if path.is_relative_to(base) and path.stat().st_size <= _LARGEST_INPUT_BYTES:
            members[f"{_STUDY}/{path.relative_to(base).as_posix()}"] = path
        else:
            left_out.append(str(path))
    members[f"{_STUDY}/{config.name}"] = config
    inside = layout.root.is_relative_to(base)
    index = {
        "format": FORMAT,
        "config": config.name,
        "results": layout.root.relative_to(base).as_posix() if inside else None,
    }
    with atomic_path(bundle) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(_undated(_INDEX), json.dumps(index))
        for name, path in sorted(members.items()):
            with path.open("rb") as source, archive.open(_undated(name), "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
    return left_out


def _current_scores(grid: Grid) -> list[Path]:
    layout = grid.layout
    if stamped_files(layout, layout.tabulated, study_key(grid, Inventory(layout))) is None:
        raise MurkbenchError("the tables don't show this config's study. Run it first.")
    collected = Collected.load(layout.collected)
    return [layout.root / name for name in (*collected.statistics_files, *collected.response_files)]


def _undated(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return member


def unpack_statistics(bundle: Path, folder: Path) -> Collected:
    """What the tables are made from, into an empty folder."""
    with _opened(bundle) as (archive, _):
        _unpack(archive, f"{_RESULTS}/collected.json", Layout(folder).collected)
        collected = Collected.load(Layout(folder).collected)
        for name in [*collected.statistics_files, *collected.response_files]:
            _unpack(archive, f"{_RESULTS}/{name}", folder / _inside(name))
    return collected


def redraw(bundle: Path, layout: Layout) -> list[str]:
    """Make a bundle's tables, figures and report, with none of its code. Gives notes for the user."""
    from murkbench.report.publish import publish

    if layout.lock.exists() or (layout.outputs() and not layout.drawn.exists()):
        raise MurkbenchError(f"{layout.root} holds other tables or figures. Name another folder with -o.")
    with tempfile.TemporaryDirectory() as folder:
        collected = unpack_statistics(bundle, Path(folder))
        layout.retire_outputs()
        write_stamp(layout, layout.drawn, bundle.name, [])
        tables = write_tables(collected, Layout(Path(folder)), layout)
    write_stamp(layout, layout.drawn, bundle.name, [*tables, *publish(collected, layout)])
    return [
        f"the bundle was drawn with {name} {collected.versions.get(name)} and this is {version}, so bytes may differ"
        for name, version in drawing_versions().items()
        if collected.versions.get(name) != version
    ]


def restore(bundle: Path, folder: Path) -> tuple[Path, list[str]]:
    """Overwrites nothing. Gives the config's path, and notes for the user."""
    with _opened(bundle) as (archive, index):
        roots = {_STUDY: folder, _RESULTS: folder / _inside(index["results"] or _RESULTS)}
        layout = Layout(roots[_RESULTS])
        targets = {}
        for name in archive.namelist():
            root, _, rest = name.partition("/")
            if root in roots and rest and not name.endswith("/"):
                targets[name] = roots[root] / _inside(rest)
        _refuse_other_lock(archive, layout)
        _refuse_other_responses(archive, targets)
        notes = [] if index["results"] else [f"set `results: {_RESULTS}` in the config, which names another folder"]
        for name, path in targets.items():
            # Scores are made afresh, so that they are of the responses that the folder then has.
            if path == layout.collected or path.is_relative_to(layout.runs) or name.startswith(f"{_RESULTS}/scores/"):
                continue
            if not path.exists():
                _unpack(archive, name, path)
            elif name.startswith(_STUDY) and path.read_bytes() != archive.read(name):
                notes.append(f"kept your {path}, which differs from the bundle's")
        return folder / _inside(index["config"]), notes


def _refuse_other_lock(archive: zipfile.ZipFile, layout: Layout) -> None:
    if layout.lock.exists():
        ours, theirs = (
            json.loads(data)["resolved"] for data in (layout.lock.read_bytes(), archive.read(f"{_RESULTS}/lock.json"))
        )
        if differing := [name for name in theirs if ours.get(name) != theirs[name]]:
            raise MurkbenchError(
                f"{layout.lock} does not have the bundle's {differing[0]}, so its responses might be paid for again. "
                "Move that file away, or restore into another folder."
            )


def _refuse_other_responses(archive: zipfile.ZipFile, targets: dict[str, Path]) -> None:
    for name, path in targets.items():
        if name.startswith(f"{_RESULTS}/journal/") and not path.exists() and (ours := read_journal(path.parent)):
            with tempfile.TemporaryDirectory() as folder:
                _unpack(archive, name, Path(folder, path.name))
                theirs = read_journal(Path(folder))
            if any(ours.get(item, answer) != answer for item, answer in theirs.items()):
                raise MurkbenchError(
                    f"{path.parent} has other responses than the bundle to the same requests, "
                    "and the two must not be mixed. Restore into another folder."
                )


@contextmanager
def _opened(bundle: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, str]]]:
    try:
        with zipfile.ZipFile(bundle) as archive:
            index = json.loads(archive.read(_INDEX))
            check_format(bundle, index["format"])
            yield archive, index
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise MurkbenchError(f"{bundle} is damaged, or not from `murkbench export`: {error}") from None


def _inside(name: str) -> Path:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\\" in name:
        raise ValueError(f"{name} points outside its folder")
    return Path(path)


def _unpack(archive: zipfile.ZipFile, name: str, path: Path) -> None:
    with atomic_path(path) as partial, archive.open(name) as source, partial.open("wb") as target:
        shutil.copyfileobj(source, target)
