"""A study's dataset: its items, what is done to them, and the names of the files that its images give."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from murkbench.analysis.strength import SAMPLE_PIXELS, SAMPLE_SIZE, STRENGTH_VERSION
from murkbench.datasets.items import Item
from murkbench.datasets.originals import needs_pack
from murkbench.noises.conditions import Condition
from murkbench.noises.prompt_noises import PromptNoise
from murkbench.store.keys import key_of
from murkbench.store.layout import folder_name

Value = TypeVar("Value")


@dataclass(frozen=True)
class Design:
    """What is done to a dataset's images and prompts."""

    # The first is clean. A random one comes once for each repeat.
    conditions: list[Condition]
    # Each factor's levels, and the order in which the factors are applied.
    factors: dict[str, list[str]]
    factor_order: list[str]
    prompt_noises: list[PromptNoise]
    prompt_noise_with: list[str]
    repeats: int


@dataclass(frozen=True)
class ImageShard:
    """Some images under one condition, with all that it takes to degrade them. Its name identifies it."""

    # The names of its file, and of the zip that holds the originals with no file of their own.
    name: str
    pack: str | None = field(compare=False)
    dataset: str = field(compare=False)
    condition: Condition = field(compare=False)
    items: list[Item] = field(compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset's inspected items, with its design."""

    name: str
    # In the seeded order, so that a larger `limit` only adds shards.
    items: list[Item] = field(repr=False)
    design: Design = field(repr=False)
    shard_size: int
    keep_images: bool
    cleaning: str
    skipped: int
    notes: list[str]
    # What the items of a cluster have in common, and each item's cluster.
    resample_by: str | None
    clusters: list[int] = field(repr=False)
    breakdowns: list[str]
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, question: Hashable, answer: Callable[[], Value]) -> Value:
        """`answer()`, worked out once. A study has thousands of files, which share a few hashes of its items."""
        if question not in self._remembered:
            self._remembered[question] = answer()
        value: Value = self._remembered[question]
        return value

    @property
    def conditions(self) -> list[Condition]:
        return self.design.conditions

    @property
    def shards(self) -> range:
        return range(-(-len(self.items) // self.shard_size))

    def rows(self, shard: int) -> range:
        return range(len(self.items))[shard * self.shard_size : (shard + 1) * self.shard_size]

    @functools.cached_property
    def images(self) -> list[Item]:
        """Each different image once, in the order that the items first show them."""
        distinct: dict[str, Item] = {}
        for picture in self.pictures:
            distinct.setdefault(picture.digest, picture)
        return list(distinct.values())

    @property
    def pictures(self) -> list[Item]:
        return [picture for item in self.items for picture in item.pictures]

    @property
    def image_shards(self) -> range:
        return range(-(-len(self.images) // self.shard_size))

    def image_places(self, row: int) -> list[int]:
        """Where among `images` an item's own are."""
        places = self.remember("places", lambda: {image.digest: place for place, image in enumerate(self.images)})
        return [places[picture.digest] for picture in self.items[row].pictures]

    def image_shards_of(self, rows: Sequence[int]) -> set[int]:
        def find() -> set[int]:
            return {place // self.shard_size for row in rows for place in self.image_places(row)}

        return self.remember(("image shards", rows), find) if isinstance(rows, range) else find()

    def stores(self, condition: Condition) -> bool:
        """Whether a condition's images are stored before a model is asked about them."""
        return self.keep_images or condition.costly

    @functools.cached_property
    def pack(self) -> str | None:
        """The name of the zip of its embedded images and typeset pages, if it has any."""
        digests = sorted({item.digest for item in self.pictures if needs_pack(item)})
        return f"datasets/{folder_name(self.name)}/{key_of(digests)}.zip" if digests else None

    def image_shard(self, condition: Condition, shard: int) -> ImageShard:
        rows = range(len(self.images))[shard * self.shard_size : (shard + 1) * self.shard_size]
        items = self.remember(("items", rows), lambda: self.images[rows.start : rows.stop])
        name = f"degraded/{self.folder(condition)}/{key_of(condition.key, self.images_key(rows))}.parquet"
        return ImageShard(name, self.pack, self.name, condition, items)

    def strength(self, condition: Condition) -> str:
        """The name of the file with a condition's measured error and SSIM."""
        key = key_of(condition.key, self.images_key(self.sample), STRENGTH_VERSION)
        return f"strength/{self.folder(condition)}/{key}.json"

    @functools.cached_property
    def sample(self) -> range:
        """The images that strength is measured on: the first, and fewer of them where they are as large as pages."""
        areas = itertools.accumulate(item.width * item.height for item in self.images[:SAMPLE_SIZE])
        return range(max(1, sum(area <= SAMPLE_PIXELS for area in areas)))

    def images_key(self, rows: range) -> str:
        def hashed() -> str:
            return key_of([(self.images[row].id, self.images[row].digest) for row in rows])

        return self.remember(("images", rows), hashed)

    def folder(self, condition: Condition) -> str:
        return folder_name(self.name, condition.noise, level_folder(condition))


def level_folder(condition: Condition) -> str:
    return f"{condition.level}.{condition.restoration}" if condition.restoring else condition.level
