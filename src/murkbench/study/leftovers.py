"""Stored results that a study no longer uses."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from murkbench.store.keys import KEY_LENGTH
from murkbench.store.layout import Layout
from murkbench.study.files import Files

RESPONSES = "journal"
_DERIVED = ("datasets", "degraded", "predictions", "scores", "strength")
# A file of the user's in one of these folders is not ours to delete.
_OURS = re.compile(rf"(\w+-)?[0-9a-f]{{{KEY_LENGTH}}}\.(zip|parquet|jsonl|json)|\.[0-9a-f]{{32}}\.partial")


def leftovers(files: Files) -> dict[str, list[Path]]:
    """By the folder that they are in. All but the journal's can be made again without a request."""
    root, used = files.layout.root, set(_used(files))
    found = {
        stage: [path for path in sorted((root / stage).rglob("*")) if _OURS.fullmatch(path.name) and path not in used]
        for stage in _DERIVED
    }
    found["previous"] = Layout(files.layout.previous).outputs()
    found[RESPONSES] = [path for path in sorted(root.glob(f"{RESPONSES}/*/*/*.jsonl")) if path.parent not in used]
    return {stage: paths for stage, paths in found.items() if paths}


def _used(files: Files) -> Iterator[Path | None]:
    study = files.study
    for cell in study.cells:
        yield files.journal(cell)
        yield from files.all_scores(cell)
        yield from (files.predictions(cell, shard) for shard in study.datasets[cell.dataset].shards)
    for name, dataset in study.datasets.items():
        yield files.pack(name)
        for index, condition in enumerate(dataset.conditions):
            yield files.strength(name, index)
            if study.keep_images or condition.costly:
                yield from (files.degraded(name, index, shard) for shard in dataset.shards)


def delete(paths: Iterable[Path], root: Path) -> None:
    """With the folders that this empties."""
    for path in paths:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for folder in path.relative_to(root).parents[:-2]:
                (root / folder).rmdir()
