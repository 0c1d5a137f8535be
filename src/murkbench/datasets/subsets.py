"""Which Parquet or Arrow files of a folder or a hub dataset hold a subset and a split, going by their names."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from murkbench.errors import MurkbenchError, unknown

DEFAULT_SUBSET = "default"
_NAMES_ITS_SPLIT = re.compile(r"(\w+)-\d+-of-\d+.*|(?:[\w.-]*-)?(train|val|validation|dev|test)(?:-\d+)?")


def data_files(names: Iterable[str]) -> list[str]:
    # `datasets` leaves the results of its `map` beside the data.
    paths = (PurePosixPath(name) for name in sorted(names))
    return [str(path) for path in paths if path.suffix in (".parquet", ".arrow") and not path.name.startswith("cache-")]


def choose_files(names: list[str], subset: str | None, split: str | None, notes: list[str]) -> tuple[list[str], bool]:
    """The files to read, and whether their names say that they are of `split`."""
    places = {name: _place(PurePosixPath(name)) for name in names}
    subsets = sorted({own for own, _ in places.values()})
    if subset is None and len(subsets) > 1:
        if DEFAULT_SUBSET not in subsets:
            raise MurkbenchError(f"it holds the subsets {', '.join(subsets)}. Choose one with `subset`.")
        subset = DEFAULT_SUBSET
        notes.append(f"no `subset` is set, so of {', '.join(subsets)} only {subset} is read")
    if subset not in (None, *subsets):
        raise unknown("subset", subset, subsets)
    of_subset = {name: own_split for name, (own, own_split) in places.items() if subset in (None, own)}
    splits = sorted(filter(None, set(of_subset.values())))
    if split in splits:
        return [name for name, own in of_subset.items() if own == split], True
    if len(splits) <= 1:
        # A column may still have the split.
        return list(of_subset), False
    if split is None:
        raise MurkbenchError(f"it holds the splits {', '.join(splits)}. Choose one with `split`.")
    raise unknown("split", split, splits)


def subset_of(name: str) -> str:
    return _place(PurePosixPath(name))[0]


def _place(path: PurePosixPath) -> tuple[str, str | None]:
    folders = [part for part in path.parent.parts if part != "data"]
    named = _NAMES_ITS_SPLIT.fullmatch(path.stem)
    split = named and (named[1] or named[2])
    if not split or split == "data":
        split = folders.pop() if folders else None
    elif folders[-1:] == [split]:
        folders.pop()
    return "/".join(folders) or DEFAULT_SUBSET, split
