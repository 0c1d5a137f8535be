"""What a results folder holds of a study's cells, and whether their scores are of the responses that it holds."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from murkbench.store.journal import Answer, read_journal
from murkbench.store.layout import Layout
from murkbench.store.manifest import Manifest
from murkbench.store.parquet import read_metadata
from murkbench.store.predictions import joined_digest, lines_digest, parse_predictions, prediction_line
from murkbench.study.cell import Cell, Shard


@dataclass(frozen=True)
class Responses:
    """A cell's answers by row, with their digest. A request that failed has none."""

    answers: dict[int, Answer]
    digest: str


class Inventory:
    """A look at a results folder. It remembers what it saw, so make a new one once a job has written."""

    def __init__(self, layout: Layout, remembering: bool = True) -> None:
        self.layout = layout
        # Spares reading the files that have not changed since the last look.
        self._facts = Manifest(layout.inventory if remembering else None)
        self.journal = functools.lru_cache(maxsize=1)(self._read_journal)
        self._recall = functools.cache(self._look_at)
        self.digest = functools.cache(self._digest)

    def save(self) -> None:
        self._facts.save(only_used=True)

    def has(self, name: str) -> bool:
        return self._status(name) is not None

    def has_predictions(self, shard: Shard) -> bool:
        return self._recall(shard.name, _digest_of_predictions) is not None

    def has_scores(self, name: str, digest: str | None) -> bool:
        """Whether a file under scores/ was made from the responses with this digest."""
        return digest is not None and self._recall(name, _digest_that_was_scored) == digest

    def is_current(self, cell: Cell, name: str) -> bool:
        """Whether one of a cell's files under scores/ is of the responses that the cell has now."""
        return self._recall(name, _digest_that_was_scored) is not None and self.has_scores(name, self.digest(cell))

    def is_scored(self, cell: Cell) -> bool:
        return all(self.is_current(cell, name) for name in cell.score_files)

    def responses(self, cell: Cell) -> Responses:
        """From the cell's prediction shards, and from the journal where it has none."""
        answers: dict[int, Answer] = {}
        digests = []
        for shard in cell.shards:
            path = self.layout.stored(shard.name)
            if path.exists():
                lines = path.read_bytes().splitlines()
                answers |= zip(shard.rows, parse_predictions(path, lines, shard.ids), strict=True)
            else:
                lines = self.journal_lines(shard)
                answers |= self._journal_answers(shard)
            digests.append(lines_digest(lines))
        return Responses(answers, joined_digest(digests))

    def journal_lines(self, shard: Shard) -> list[bytes]:
        """The lines of a prediction shard, for the requests that the journal has."""
        items = shard.cell.dataset.items
        return [prediction_line(items[row].id, answer) for row, answer in self._journal_answers(shard).items()]

    def _journal_answers(self, shard: Shard) -> dict[int, Answer]:
        journal, requests = self.journal(shard.cell.journal), shard.cell.requests
        return {row: journal[requests[row]] for row in shard.rows if requests[row] in journal}

    def _digest(self, cell: Cell) -> str | None:
        """The digest of a cell's responses, or None if it lacks more than its model's settings tolerate."""
        digests, absent = [], 0
        for shard in cell.shards:
            digest = self._recall(shard.name, _digest_of_predictions)
            if digest is None:
                lines = self.journal_lines(shard)
                absent += len(shard.rows) - len(lines)
                digest = lines_digest(lines)
            digests.append(digest)
        return joined_digest(digests) if absent <= cell.tolerated_failures else None

    def _read_journal(self, name: str) -> dict[str, Answer]:
        return read_journal(self.layout.root / name)

    def _look_at(self, name: str, read: Callable[[Path], str | None]) -> str | None:
        if (status := self._status(name)) is None:
            return None
        return self._facts.recall_by_status(name, status, lambda: read(self.layout.stored(name)))

    def _status(self, name: str) -> os.stat_result | None:
        try:
            # A `Path` for each of a study's many files would take as long as the rest of a plan.
            return os.stat(self.layout.stored_as_text(name))  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            return None


def _digest_of_predictions(path: Path) -> str:
    return lines_digest(path.read_bytes().splitlines())


def _digest_that_was_scored(path: Path) -> str | None:
    """None for a file of format 1, which doesn't say."""
    return read_metadata(path).get("responses")
