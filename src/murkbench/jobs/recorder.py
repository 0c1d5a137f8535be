"""Where an inference job's answers and failures go."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping

from murkbench.errors import MurkbenchError
from murkbench.jobs.progress import Progress
from murkbench.models.requests import Request
from murkbench.store.files import read_json, write_json
from murkbench.store.journal import Answer, JournalWriter, Response
from murkbench.study.grid import Cell
from murkbench.study.plan import Plan

_FAILURES_SHOWN = 10

# A cell, one of its shards, and the rows of it to ask about.
Pending = tuple[Cell, int, list[int]]


class JournalRecorder:
    """Keeps a request group's journal file open from just before its first request until its last."""

    def __init__(self, plan: Plan, model: str, pending: list[Pending]) -> None:
        self._files, self._model = plan.files, plan.study.models[model]
        self._outstanding: Counter[str] = Counter()
        self._tolerated: Counter[str] = Counter()
        for cell, _, rows in pending:
            self._outstanding[plan.files.group(cell)] += len(rows)
            self._tolerated[plan.files.group(cell)] = plan.study.tolerated_failures(cell)
        self.total = self._outstanding.total()
        self._writers: dict[str, JournalWriter] = {}
        self._failures: list[tuple[str, str]] = []
        self._progress = Progress(model, self.total, "requests")
        self._lock = threading.Lock()
        self._began = self._loaded = self._last_answer = time.monotonic()

    def expect(self, cell: Cell) -> None:
        if not self._writers:
            self._progress.restart()
            self._loaded = time.monotonic()
        if (group := self._files.group(cell)) not in self._writers:
            self._writers[group] = JournalWriter(self._files.journal(cell), self._files.group_identity(cell))

    def answered(self, responses: Mapping[Request, Response]) -> None:
        for request, response in responses.items():
            self._writers[request.group].append(Answer(request.item, request.pixel_digest, response))
            self._settle(request)
        self._last_answer = time.monotonic()
        self._progress.advance(len(responses))

    def failed(self, request: Request, cause: str) -> None:
        self._failures.append((request.group, f"{request.label}: {cause}"))
        print(f"failed: {request.label}: {cause}", file=sys.stderr, flush=True)
        self._settle(request)
        self._progress.advance()

    def conclude(self) -> None:
        """Fails the job if more requests failed than the model's settings tolerate."""
        if Counter(group for group, _ in self._failures) - self._tolerated:
            shown = "".join(f"\n  {failure}" for _, failure in self._failures[:_FAILURES_SHOWN])
            rest = "\n  and more, all in the job's log" if len(self._failures) > _FAILURES_SHOWN else ""
            count = f"{len(self._failures):,} of {self.total:,}"
            raise MurkbenchError(f"{count} requests failed; the next run asks only for those:{shown}{rest}")
        path = self._files.layout.speed(self._model.key)
        if not self._failures and self.total >= read_json(path).get("requests", 0):
            times = {"seconds": self._last_answer - self._loaded, "loading_seconds": self._loaded - self._began}
            write_json(path, {"requests": self.total, **times})

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _settle(self, request: Request) -> None:
        with self._lock:
            self._outstanding[request.group] -= 1
            if not self._outstanding[request.group]:
                self._writers[request.group].close()
