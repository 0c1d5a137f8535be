"""Inference: one model load answers every request of a job, and each answer goes into the journal at once."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import closing

from murkbench.errors import located
from murkbench.jobs.degrade import Picture, Pictures
from murkbench.jobs.recorder import JournalRecorder
from murkbench.models.requests import Recorder, Request
from murkbench.models.specs import Model
from murkbench.store.keys import key_of
from murkbench.store.layout import Layout
from murkbench.study.cell import Cell
from murkbench.study.inventory import Inventory
from murkbench.study.plan import Batch
from murkbench.threads import map_ahead

Backend = Callable[[Model, Iterator[Request], Recorder, int], None]

_IMAGES_AHEAD = 4


def infer(layout: Layout, batches: list[Batch], threads: int, backend: Backend | None = None) -> None:
    """Ask one model for the responses that the journal lacks. This is the only place that spends."""
    if not (batches := _unanswered(layout, batches)):
        return
    model = batches[0].shard.cell.model
    settings = model.settings
    recorder = JournalRecorder(layout, batches)
    print(f"{model.name}: starting on {recorder.total:,} requests", flush=True)

    def prepare(wanted: tuple[Cell, int, Picture]) -> Request:
        return _request(*wanted, png=settings.wants_png)

    prepared = map_ahead(prepare, _pictures(layout, batches, recorder), min(max(threads, 2), 8), _IMAGES_AHEAD)
    with located(model.name), closing(recorder), closing(prepared):
        serve = backend or importlib.import_module(settings.module).serve
        serve(model, prepared, recorder, threads)
        recorder.conclude()


def _unanswered(layout: Layout, batches: list[Batch]) -> list[Batch]:
    """The journal is read again, since an earlier attempt at this job may have answered some."""
    inventory, unanswered = Inventory(layout, remembering=False), []
    for batch in batches:
        cell = batch.shard.cell
        answered, requests = inventory.journal(cell.journal), cell.requests
        if rows := [row for row in batch.rows if requests[row] not in answered]:
            unanswered.append(Batch(batch.shard, rows))
    return unanswered


def _pictures(layout: Layout, batches: list[Batch], recorder: JournalRecorder) -> Iterator[tuple[Cell, int, Picture]]:
    pictures = Pictures(layout)
    for batch in batches:
        shard = batch.shard
        recorder.expect(shard.cell)
        places = [row - shard.rows.start for row in batch.rows]
        for row, picture in zip(batch.rows, pictures.of(shard.images, places), strict=True):
            yield shard.cell, row, picture


def _request(cell: Cell, row: int, picture: Picture, png: bool) -> Request:
    item, labels = cell.requests[row], cell.labels
    return Request(
        group=cell.group,
        item=item,
        label=f"{labels.dataset} {picture.item.id}, {labels.noise} {labels.level}",
        prompt=cell.words(picture.item),
        decoding=cell.prompt.decoding,
        # 31 bits, which every server takes.
        seed=int(key_of(cell.group, item), 16) % 2**31,
        pixel_digest=picture.digest(),
        png=picture.png() if png else None,
        pixels=None if png else picture.pixels(),
    )
