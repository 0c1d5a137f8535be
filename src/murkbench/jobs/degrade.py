"""Degraded images: made, stored in shards, and read back."""

import functools
from collections.abc import Iterator, Sequence

import cv2

from murkbench.datasets.items import Item
from murkbench.datasets.originals import Originals, write_pack
from murkbench.errors import located
from murkbench.images import Pixels, decode_image, encode_png, pixel_digest
from murkbench.noises.conditions import Condition
from murkbench.store.parquet import StoredImage, read_images, write_images
from murkbench.study.plan import ImageShard, Plan
from murkbench.threads import map_ahead


class Picture:
    """A degraded image, as pixels or as a PNG, each made only if it is asked for."""

    def __init__(self, originals: Originals, item: Item, condition: Condition, stored: StoredImage | None) -> None:
        self.item = item
        self._originals, self._condition, self._stored = originals, condition, stored
        self._pixels: Pixels | None = None

    def pixels(self) -> Pixels:
        if self._pixels is None and self._stored:
            self._pixels = decode_image(self._stored.png)
        if self._pixels is None:
            original = self._originals.load(self.item)
            with located(f"{self._condition.noise} {self._condition.level} of {self.item.image}"):
                self._pixels = self._condition.apply(original)
        return self._pixels

    def png(self) -> bytes:
        return self._stored.png if self._stored else encode_png(self.pixels())

    def digest(self) -> str:
        return self._stored.pixels if self._stored else pixel_digest(self.pixels())


class Pictures:
    """A plan's degraded images: from a stored shard if there is one, else degraded on demand."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.originals = functools.cache(lambda dataset: Originals(plan.files.pack(dataset)))
        # Work is spread over images, not within one.
        cv2.setNumThreads(1)

    def of(self, shard: ImageShard, rows: Sequence[int]) -> Iterator[tuple[int, Picture]]:
        dataset, path = self._plan.study.datasets[shard.dataset], self._plan.image_path(shard)
        condition, originals = dataset.conditions[shard.condition], self.originals(shard.dataset)
        stored = read_images(path) if path.exists() else None
        wanted = set(rows)
        for row in dataset.rows(shard.shard):
            if not wanted:
                return
            image = next(stored) if stored else None
            if row in wanted:
                wanted.remove(row)
                yield row, Picture(originals, dataset.items[row], condition, image)


def pack(plan: Plan, target: str, threads: int) -> None:
    """Unpack or render the images of a dataset that has no image files. `target` is its name's slug."""
    dataset = plan.study.dataset_at(target)
    path = plan.files.pack(dataset.name)
    assert path
    write_pack(path, dataset.items, threads)


def degrade(plan: Plan, target: str, threads: int) -> None:
    """Store one shard of degraded images. `target` is `DATASET_SLUG:CONDITION:SHARD`."""
    folder, condition, number = target.split(":")
    dataset = plan.study.dataset_at(folder)
    shard = ImageShard(dataset.name, int(condition), int(number))
    pictures = (picture for _, picture in Pictures(plan).of(shard, dataset.rows(shard.shard)))

    def store(picture: Picture) -> StoredImage:
        return StoredImage(picture.item.id, picture.item.digest, picture.digest(), picture.png())

    identity = dataset.conditions[shard.condition].identity
    write_images(plan.image_path(shard), map_ahead(store, pictures, threads), {"condition": identity})
