"""Prediction shards: JSON Lines of raw responses, one line per item."""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.grouping import group_by
from murkbench.store.checksums import LINE_ENDING_LENGTH, is_sealed_line, sealed_line
from murkbench.store.files import FORMAT, atomic_path
from murkbench.store.journal import TRASH, Answer, parse_line
from murkbench.store.keys import KEY_LENGTH, key_of
from murkbench.store.layout import Layout
from murkbench.store.manifest import Manifest

_SHARD_NAME = re.compile(rf"[0-9a-f]{{{KEY_LENGTH}}}\.jsonl(?:{re.escape(TRASH)})?")


def prediction_line(item_id: str, answer: Answer) -> bytes:
    return sealed_line({"id": item_id, **answer.to_record(), "format": FORMAT})


def write_predictions(path: Path, lines: Iterable[bytes]) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(b"".join(line + b"\n" for line in lines))


def parse_predictions(path: Path, lines: list[bytes], item_ids: list[str]) -> list[Answer]:
    records = [parse_line(path, line) or {} for line in lines]
    if [record.get("id") for record in records] != item_ids:
        raise MurkbenchError(f"{path} is damaged. Touch it and run again; it is then rebuilt from the journal.")
    return [Answer.from_record(record) for record in records]


def sound_digest(path: Path, count: int) -> str | None:
    """The digest of a shard of `count` items, or None if it is damaged."""
    lines = path.read_bytes().splitlines()
    if len(lines) != count or not parse_line(path, lines[0]):
        return None
    return lines_digest(lines) if all(is_sealed_line(line) or parse_line(path, line) for line in lines) else None


def repeat_the_journal(shards: Iterable[Path], journal: Iterable[Path]) -> bool:
    """Whether a journal is sound, has one answer to each request, and has every answer of these shards.

    It compares bytes, which is many times quicker than parsing. So it says no to format 1.
    """
    answers = set()
    for path in journal:
        header, *lines = path.read_bytes().splitlines() or [b""]
        if "identity" not in (parse_line(path, header) or {}) or not all(map(is_sealed_line, lines)):
            return False
        answers |= {line[1:-LINE_ENDING_LENGTH] for line in lines}
    if len({answer.partition(b",")[0] for answer in answers}) < len(answers):
        return False
    end = -LINE_ENDING_LENGTH - len(f', "format": {FORMAT}')
    predicted = (line for path in shards for line in path.read_bytes().splitlines())
    return answers.issuperset(line[line.find(b', "item": ') + 2 : end] for line in predicted)


class PredictionFiles:
    """Every prediction shard in a results folder, by its request group, whatever its model and dataset were called.

    A shard's name is the key of its group and its requests, so its own lines show which group it is of.
    """

    def __init__(self, layout: Layout, current: Mapping[str, str], facts: Manifest) -> None:
        """`current` has the group of each shard that the study names, which spares reading those."""
        self._layout, self._current, self._facts = layout, current, facts
        self._current_by_group = group_by(current, current.__getitem__)

    def of(self, group: str) -> list[Path]:
        """The study's own come first, as its tables show those."""
        own = [self._layout.stored(name) for name in self._current_by_group.get(group, [])]
        others = [path for key in self._requests_keys for path in self._by_key.get(key_of(group, key), [])]
        return [*filter(Path.exists, own), *sorted(others)]

    @functools.cached_property
    def others(self) -> list[Path]:
        """The shards that the study doesn't name, those in the trash too."""
        paths = (self._layout.root / "predictions").rglob("*.jsonl*")
        ours = (path for path in paths if _SHARD_NAME.fullmatch(path.name))
        return sorted(path for path in ours if self._layout.name(path) not in self._current)

    @functools.cached_property
    def _by_key(self) -> dict[str, list[Path]]:
        return group_by(self.others, lambda path: path.name[:KEY_LENGTH])

    @functools.cached_property
    def _requests_keys(self) -> set[str]:
        return {self._facts.recall("requests", path, functools.partial(_requests_key, path)) for path in self.others}


def _requests_key(path: Path) -> str:
    records = (parse_line(path, line) or {} for line in path.read_bytes().splitlines())
    return key_of([(record.get("id"), record.get("item")) for record in records])


def lines_digest(lines: Iterable[bytes]) -> str:
    """The digest of some predictions. It is a sum, so a cell's does not depend on how it is cut into shards."""
    return joined_digest(hashlib.sha256(line).hexdigest()[:KEY_LENGTH] for line in lines)


def joined_digest(digests: Iterable[str]) -> str:
    return f"{sum(int(digest, 16) for digest in digests) % 16**KEY_LENGTH:0{KEY_LENGTH}x}"
