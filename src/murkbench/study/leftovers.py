"""Stored results that a study no longer uses."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from murkbench.store.keys import KEY_LENGTH
from murkbench.store.layout import Layout
from murkbench.study.grid import Grid

RESPONSES = "journal"
_DERIVED = ("datasets", "degraded", "predictions", "scores", "strength")
# A file of the user's in one of these folders is not ours to delete.
_OURS = re.compile(rf"(\w+-)?[0-9a-f]{{{KEY_LENGTH}}}\.(zip|parquet|jsonl|json)|\.[0-9a-f]{{32}}\.partial")


def leftovers(grid: Grid) -> dict[str, list[Path]]:
    """By the folder that they are in. All but the journal's can be made again without a request."""
    root = grid.layout.root
    used = {root / name for name in _used(grid)}
    found = {
        stage: [path for path in sorted((root / stage).rglob("*")) if _OURS.fullmatch(path.name) and path not in used]
        for stage in _DERIVED
    }
    found["previous"] = Layout(grid.layout.previous).outputs()
    found[RESPONSES] = [path for path in sorted(root.glob(f"{RESPONSES}/*/*/*.jsonl")) if path.parent not in used]
    return {stage: paths for stage, paths in found.items() if paths}


def _used(grid: Grid) -> Iterator[str]:
    for cell in grid.cells:
        yield cell.journal
        yield from cell.score_files
        yield from (shard.name for shard in cell.shards)
    for dataset in grid.datasets.values():
        yield from filter(None, [dataset.pack])
        for condition in dataset.conditions:
            yield dataset.strength(condition)
            if dataset.stores(condition):
                yield from (dataset.image_shard(condition, shard).name for shard in dataset.shards)


def delete(paths: Iterable[Path], root: Path) -> None:
    """With the folders that this empties."""
    for path in paths:
        path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for folder in path.relative_to(root).parents[:-2]:
                (root / folder).rmdir()
