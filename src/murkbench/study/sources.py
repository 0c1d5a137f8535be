"""From a dataset's section of the config to its inspected items."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

from murkbench.datasets.annotations import FORMATS, read_annotations
from murkbench.datasets.inspection import inspect_images, typeset_item
from murkbench.datasets.items import Item, Reading, refuse_repeated_ids
from murkbench.datasets.questions import read_questions, with_exercise
from murkbench.datasets.records import read_with
from murkbench.datasets.selection import in_seeded_order, read_ids, with_ids
from murkbench.errors import MurkbenchError, located
from murkbench.pages.generator import generate
from murkbench.pages.pieces import TypesetError
from murkbench.plugins.registry import READERS
from murkbench.store import hub
from murkbench.store.resolver import Resolver
from murkbench.study.config import DatasetConfig, QuestionPart


def load_items(config: DatasetConfig, seed: int, resolver: Resolver, notes: list[str]) -> tuple[list[Item], int]:
    """The items, and how many were skipped as unreadable."""
    if config.questions:
        with located("questions"):
            items = [item for part in config.questions for item in _part_items(part, config, seed, resolver, notes)]
            refuse_repeated_ids(items)
        source = next((resolver.path(part.file) for part in config.questions if part.file), resolver.base)
    else:
        source = _source(config, resolver)
        reading = read_source(source, config.format, config.split, config.columns, resolver)
        items = reading.items
        notes += reading.notes
    with located("images"):
        folder = resolver.path(config.images) if config.images else source if source.is_dir() else source.parent
    if config.ids is not None:
        with located("ids"):
            items = with_ids(items, read_ids(resolver.path(config.ids)) if isinstance(config.ids, str) else config.ids)
    items = in_seeded_order(items, seed)[: config.limit]
    items = [replace(item, references=item.references[: config.max_references]) for item in items]
    readable = inspect_images(items, folder, resolver.manifest, config.skip_unreadable, notes, config.page)
    return readable, len(items) - len(readable)


def read_source(
    path: Path, format: str | None, split: str | None, columns: Mapping[str, str], resolver: Resolver
) -> Reading:
    """Read an annotation file in a built-in format, or with the reader that `format` names."""
    if format is None or format in FORMATS:
        return read_annotations(path, format, split, columns, resolver.manifest)
    reader = READERS.find(format, resolver, FORMATS)
    if columns:
        raise MurkbenchError("`columns` does nothing with a reader of your own, which names the fields itself")
    return read_with(reader, path, split)


def _source(config: DatasetConfig, resolver: Resolver) -> Path:
    if config.hub:
        with located("hub"):
            return hub.download_split(config.hub, resolver.commit(config.hub, config.revision, "dataset"), config.split)
    with located("annotations"):
        return resolver.path(str(config.annotations))


def _part_items(
    part: QuestionPart, config: DatasetConfig, seed: int, resolver: Resolver, notes: list[str]
) -> list[Item]:
    if part.file:
        reading = read_questions(resolver.path(part.file), config.split, config.columns)
        notes += reading.notes
        wanted = {None: ("yes", "no", None), True: ("yes",), False: ("no",)}[part.figure]
        items = in_seeded_order([item for item in reading.items if item.metadata.get("figure") in wanted], seed)
        if part.count:
            items = _first_usable(items, part.count, config, resolver, notes)
        if len(items) < (part.count or 1):
            raise MurkbenchError(
                f"{part.file} has {len(items)} such questions that fit the page, and {part.count or 1} are wanted"
            )
    else:
        tasks = islice(generate(seed, part.generate == "multiple_choice", bool(part.figure)), part.count)
        items = [with_exercise(Item(name, "", answers=(answer,)), exercise) for name, exercise, answer in tasks]
    group = {"group": part.group} if part.group else {}
    return [replace(item, metadata=item.metadata | group) for item in items]


def _first_usable(
    items: list[Item], count: int, config: DatasetConfig, resolver: Resolver, notes: list[str]
) -> list[Item]:
    """A part with a `count` is filled up from the questions that can be typeset."""
    usable: list[Item] = []
    passed_over = []
    for item in items:
        if len(usable) == count:
            break
        try:
            usable.append(typeset_item(item, config.page, resolver.manifest))
        except TypesetError as error:
            passed_over.append(f"{item.id} ({error})")
    if passed_over:
        notes.append(f"passed over {len(passed_over)} question(s) that can't be typeset: {', '.join(passed_over)}")
    return usable
