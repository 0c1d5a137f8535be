"""A resolved study: everything a job needs, with nothing left to look up."""

from dataclasses import dataclass
from typing import Any

from murkbench.analysis.options import AnalysisOptions
from murkbench.datasets.items import Item
from murkbench.metrics.base import MetricSpec
from murkbench.models.requests import Decoding
from murkbench.models.specs import Model
from murkbench.noises.conditions import NONE, Condition
from murkbench.noises.prompt_noises import PromptNoise
from murkbench.store.layout import slug
from murkbench.store.resolver import Checkpoint
from murkbench.study.cluster import ClusterConfig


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
class Dataset:
    name: str
    # In the seeded order, so that a larger `limit` only adds shards.
    items: list[Item]
    design: Design
    shard_size: int
    cleaning: str
    skipped: int
    notes: list[str]
    resample_by: str | None
    breakdowns: list[str]

    @property
    def conditions(self) -> list[Condition]:
        return self.design.conditions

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
    prompt_noise: PromptNoise | None = None
    # Added to the seed. The tables pool a cell's repeats.
    repeat: int = 0


@dataclass(frozen=True)
class Study:
    results: str
    seed: int
    keep_images: bool
    datasets: dict[str, Dataset]
    models: dict[str, Model]
    metrics: dict[str, list[MetricSpec]]
    cells: list[Cell]
    cluster: ClusterConfig
    analysis: AnalysisOptions

    def hub_checkpoints(self, cells: list[int]) -> list[Checkpoint]:
        """All that the jobs of these cells load from the hub."""
        checkpoints: list[Checkpoint] = []
        for cell in map(self.cells.__getitem__, cells):
            checkpoints += self.models[cell.model].checkpoints
            checkpoints += (checkpoint for spec in self.metrics[cell.task] for checkpoint in spec.checkpoints.values())
            checkpoints += (checkpoint for step in self.condition(cell).steps for checkpoint in step.checkpoints)
        return [checkpoint for checkpoint in dict.fromkeys(checkpoints) if checkpoint.commit]

    def dataset_at(self, folder: str) -> Dataset:
        """Jobs name a dataset by its folder, so that no name from a config reaches a shell."""
        return next(dataset for name, dataset in self.datasets.items() if slug(name) == folder)

    def condition(self, cell: Cell) -> Condition:
        return self.datasets[cell.dataset].conditions[cell.condition]

    def tolerated_failures(self, cell: Cell) -> int:
        share = self.models[cell.model].fields["tolerate_failures"]
        return int(share * len(self.datasets[cell.dataset].items) + 1e-9)

    def labels(self, cell: Cell) -> dict[str, Any]:
        condition = self.condition(cell)
        names = {"dataset": cell.dataset, "task": cell.task, "prompt": cell.prompt, "model": cell.model}
        image = {"noise": condition.noise, "level": condition.level, "restoration": condition.restoration}
        return names | image | {"prompt_noise": cell.prompt_noise.label if cell.prompt_noise else NONE}
