"""Inference: one model load answers every request of a job, and each answer goes into the journal at once."""

import importlib
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing

from murkbench.errors import MurkbenchError, located
from murkbench.jobs.degrade import Picture, Pictures
from murkbench.jobs.progress import Progress
from murkbench.models.requests import Request
from murkbench.store.journal import Answer, JournalWriter, Response, read_journal
from murkbench.store.keys import key_of
from murkbench.study.grid import Cell
from murkbench.study.plan import ImageShard, InferenceJob, Plan
from murkbench.tasks import TASKS
from murkbench.threads import map_ahead

_IMAGES_AHEAD = 4
_FAILURES_SHOWN = 10

# A cell, one of its shards, and the rows of it to ask about.
Pending = tuple[Cell, int, list[int]]


def infer(plan: Plan, target: str, threads: int) -> None:
    """Ask one model for the responses that the journal lacks."""
    job = plan.inference[int(target)]
    model = plan.study.models[job.model]
    settings = model.settings
    if not (pending := _pending(plan, job)):
        return
    recorder = _JournalRecorder(plan, job.model, pending)
    print(f"{job.model}: starting on {recorder.total:,} requests", flush=True)

    def prepare(wanted: tuple[Cell, int, Picture]) -> Request:
        return _request(plan, *wanted, png=settings.wants_png)

    prepared = map_ahead(prepare, _pictures(plan, pending, recorder), min(threads, 8), _IMAGES_AHEAD)
    with located(job.model), closing(recorder), closing(prepared):
        importlib.import_module(settings.module).serve(model, prepared, recorder, threads)
        recorder.raise_for_failures()


def _pending(plan: Plan, job: InferenceJob) -> list[Pending]:
    """The journal is read again, since an earlier attempt at this job may have answered some."""
    pending = []
    group, answered = None, set()
    for batch in job.batches:
        cell = plan.study.cells[batch.cell]
        if plan.files.group(cell) != group:
            group, answered = plan.files.group(cell), set(read_journal(plan.files.journal(cell)))
        items, skip = plan.files.request_items(cell), set(batch.skip)
        rows = plan.study.datasets[cell.dataset].rows(batch.shard)
        if missing := [row for row in rows if row not in skip and items[row] not in answered]:
            pending.append((cell, batch.shard, missing))
    return pending


def _pictures(plan: Plan, pending: list[Pending], recorder: "_JournalRecorder") -> Iterator[tuple[Cell, int, Picture]]:
    pictures = Pictures(plan)
    for cell, shard, rows in pending:
        recorder.expect(cell)
        for row, picture in pictures.of(ImageShard(cell.dataset, cell.condition, shard), rows):
            yield cell, row, picture


def _request(plan: Plan, cell: Cell, row: int, picture: Picture, png: bool) -> Request:
    item, condition = (
        plan.files.request_items(cell)[row],
        plan.study.condition(cell),
    )
    return Request(
        group=plan.files.group(cell),
        item=item,
        label=f"{cell.dataset} {picture.item.id}, {condition.noise} {condition.level}",
        prompt=cell.prompt_text
        and f"{TASKS[cell.task].question(picture.item)}\n\n{cell.prompt_text}".removeprefix("\n\n"),
        decoding=cell.decoding,
        # 31 bits, which every server takes.
        seed=int(key_of(plan.files.group(cell), item), 16) % 2**31,
        pixel_digest=picture.digest(),
        png=picture.png() if png else None,
        pixels=None if png else picture.pixels(),
    )


class _JournalRecorder:
    """Keeps a request group's journal file open from just before its first request until its last."""

    def __init__(self, plan: Plan, model: str, pending: list[Pending]) -> None:
        self._files = plan.files
        self._outstanding: Counter[str] = Counter()
        for cell, _, rows in pending:
            self._outstanding[plan.files.group(cell)] += len(rows)
        self.total = self._outstanding.total()
        self._writers: dict[str, JournalWriter] = {}
        self._failures: list[str] = []
        self._progress = Progress(model, self.total, "requests")
        self._lock = threading.Lock()

    def expect(self, cell: Cell) -> None:
        if not self._writers:
            self._progress.restart()
        if (group := self._files.group(cell)) not in self._writers:
            self._writers[group] = JournalWriter(self._files.journal(cell), self._files.group_identity(cell))

    def answered(self, responses: Mapping[Request, Response]) -> None:
        for request, response in responses.items():
            self._writers[request.group].append(Answer(request.item, request.pixel_digest, response))
            self._settle(request)
        self._progress.advance(len(responses))

    def failed(self, request: Request, cause: str) -> None:
        self._failures.append(f"{request.label}: {cause}")
        print(f"failed: {request.label}: {cause}", file=sys.stderr, flush=True)
        self._settle(request)
        self._progress.advance()

    def raise_for_failures(self) -> None:
        if self._failures:
            shown = "".join(f"\n  {failure}" for failure in self._failures[:_FAILURES_SHOWN])
            raise MurkbenchError(
                f"{len(self._failures):,} of {self.total:,} requests failed; the next run asks only for those:{shown}"
            )

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

    def _settle(self, request: Request) -> None:
        with self._lock:
            self._outstanding[request.group] -= 1
            if not self._outstanding[request.group]:
                self._writers[request.group].close()
