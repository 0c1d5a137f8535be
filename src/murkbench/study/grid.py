"""A resolved study: everything a job needs, with nothing left to look up."""

from dataclasses import dataclass
from typing import Any

from murkbench.datasets.items import Item
from murkbench.metrics.base import MetricSpec
from murkbench.models.requests import Decoding
from murkbench.models.specs import Model
from murkbench.noises.conditions import Condition
from murkbench.store.layout import slug


@dataclass(frozen=True)
class Dataset:
    name: str
    # In the seeded order, so that a larger `limit` only adds shards.
    items: list[Item]
    conditions: list[Condition]
    shard_size: int
    cleaning: str
    skipped: int
    notes: list[str]

    @property
    def shards(self) -> range:
        return range(-(-len(self.items) // self.shard_size))

    def rows(self, shard: int) -> range:
        return range(len(self.items))[shard * self.shard_size : (shard + 1) * self.shard_size]


@dataclass(frozen=True)
class Cell:
    dataset: str
    task: str
    prompt: str
    model: str
    # An index into the dataset's conditions.
    condition: int
    # None for a model that takes no prompt.
    prompt_text: str | None
    decoding: Decoding


@dataclass(frozen=True)
class Study:
    results: str
    seed: int
    keep_images: bool
    datasets: dict[str, Dataset]
    models: dict[str, Model]
    metrics: dict[str, list[MetricSpec]]
    cells: list[Cell]

    def dataset_at(self, folder: str) -> Dataset:
        """Jobs name a dataset by its folder, so that no name from a config reaches a shell."""
        return next(dataset for name, dataset in self.datasets.items() if slug(name) == folder)

    def condition(self, cell: Cell) -> Condition:
        return self.datasets[cell.dataset].conditions[cell.condition]

    def labels(self, cell: Cell) -> dict[str, Any]:
        condition = self.condition(cell)
        names = {"dataset": cell.dataset, "task": cell.task, "prompt": cell.prompt, "model": cell.model}
        return names | {"noise": condition.noise, "level": condition.level}
