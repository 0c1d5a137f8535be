"""From a dataset's section of the config to its inspected items."""

from dataclasses import replace
from pathlib import Path

from murkbench.datasets.annotations import read_annotations
from murkbench.datasets.inspection import inspect_images
from murkbench.datasets.items import Item
from murkbench.datasets.selection import in_seeded_order, read_ids, with_ids
from murkbench.errors import located
from murkbench.store import hub
from murkbench.store.resolver import Resolver
from murkbench.study.config import DatasetConfig


def load_items(config: DatasetConfig, seed: int, resolver: Resolver, notes: list[str]) -> tuple[list[Item], int]:
    """The items, and how many were skipped as unreadable."""
    source = _source(config, resolver)
    with located("images"):
        folder = resolver.path(config.images) if config.images else source if source.is_dir() else source.parent
    reading = read_annotations(source, config.format, config.split, config.columns, resolver.manifest)
    notes += reading.notes
    items = reading.items
    if config.ids is not None:
        with located("ids"):
            items = with_ids(items, read_ids(resolver.path(config.ids)) if isinstance(config.ids, str) else config.ids)
    items = in_seeded_order(items, seed)[: config.limit]
    items = [replace(item, references=item.references[: config.max_references]) for item in items]
    readable = inspect_images(items, folder, resolver.manifest, config.skip_unreadable, notes)
    return readable, len(items) - len(readable)


def _source(config: DatasetConfig, resolver: Resolver) -> Path:
    if config.hub:
        with located("hub"):
            return hub.download_split(config.hub, resolver.commit(config.hub, config.revision, "dataset"), config.split)
    with located("annotations"):
        return resolver.path(str(config.annotations))
