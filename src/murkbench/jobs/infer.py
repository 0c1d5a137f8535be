"""Inference: one model load answers every request of a job, and each answer goes into the journal at once."""

import importlib
from collections.abc import Iterator
from contextlib import closing

from murkbench.errors import located
from murkbench.jobs.degrade import Picture, Pictures
from murkbench.jobs.recorder import JournalRecorder, Pending
from murkbench.models.requests import Request
from murkbench.store.journal import read_journal
from murkbench.store.keys import key_of
from murkbench.study.grid import Cell
from murkbench.study.plan import ImageShard, InferenceJob, Plan
from murkbench.threads import map_ahead

_IMAGES_AHEAD = 4


def infer(plan: Plan, target: str, threads: int) -> None:
    """Ask one model for the responses that the journal lacks."""
    job = plan.inference[int(target)]
    model = plan.study.models[job.model]
    settings = model.settings
    if not (pending := _pending(plan, job)):
        return
    recorder = JournalRecorder(plan, job.model, pending)
    print(f"{job.model}: starting on {recorder.total:,} requests", flush=True)

    def prepare(wanted: tuple[Cell, int, Picture]) -> Request:
        return _request(plan, *wanted, png=settings.wants_png)

    prepared = map_ahead(prepare, _pictures(plan, pending, recorder), min(max(threads, 2), 8), _IMAGES_AHEAD)
    with located(job.model), closing(recorder), closing(prepared):
        importlib.import_module(settings.module).serve(model, prepared, recorder, threads)
        recorder.conclude()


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


def _pictures(plan: Plan, pending: list[Pending], recorder: JournalRecorder) -> Iterator[tuple[Cell, int, Picture]]:
    pictures = Pictures(plan)
    for cell, shard, rows in pending:
        recorder.expect(cell)
        for row, picture in pictures.of(ImageShard(cell.dataset, cell.condition, shard), rows):
            yield cell, row, picture


def _request(plan: Plan, cell: Cell, row: int, picture: Picture, png: bool) -> Request:
    item, condition = plan.files.request_items(cell)[row], plan.study.condition(cell)
    return Request(
        group=plan.files.group(cell),
        item=item,
        label=f"{cell.dataset} {picture.item.id}, {condition.noise} {condition.level}",
        prompt=plan.files.prompt(cell, picture.item),
        decoding=cell.decoding,
        # 31 bits, which every server takes.
        seed=int(key_of(plan.files.group(cell), item), 16) % 2**31,
        pixel_digest=picture.digest(),
        png=picture.png() if png else None,
        pixels=None if png else picture.pixels(),
    )
