"""Measures how strong each condition is, on a dataset's first items."""

from dataclasses import dataclass
from statistics import fmean

from murkbench.analysis.strength import mean_squared_error, ssim
from murkbench.images import resize
from murkbench.jobs.degrade import Pictures
from murkbench.noises.conditions import Condition
from murkbench.store.files import write_json
from murkbench.store.layout import Layout
from murkbench.study.dataset import Dataset, ImageShard


@dataclass(frozen=True)
class Measurement:
    """The name of a strength's file, and the shards whose first `count` images it is measured on."""

    name: str
    shards: list[ImageShard]
    count: int

    @staticmethod
    def of(dataset: Dataset, condition: Condition) -> "Measurement":
        numbers = dict.fromkeys(row // dataset.shard_size for row in dataset.sample)
        shards = [dataset.image_shard(condition, number) for number in numbers]
        return Measurement(dataset.strength(condition), shards, len(dataset.sample))


def measure(layout: Layout, measurements: list[Measurement], threads: int) -> None:
    """Store the error and SSIM of conditions."""
    pictures = Pictures(layout)
    for measurement in measurements:
        errors, similarities = [], []
        left = measurement.count
        for shard in measurement.shards:
            for picture in pictures.of(shard, range(left)):
                original = resize(pictures.originals(shard.pack).load(picture.item), shard.condition.resize)
                # A noise of the user's may change the size, and then there is nothing to compare.
                if original.shape == picture.pixels().shape:
                    errors.append(mean_squared_error(original, picture.pixels()))
                    similarities.append(ssim(original, picture.pixels()))
            left -= len(shard.items)
        means = {"squared_error": fmean(errors), "ssim": fmean(similarities)} if errors else {}
        write_json(layout.root / measurement.name, {"n": len(errors), **means})
