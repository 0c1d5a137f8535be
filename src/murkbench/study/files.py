"""The key and path of every result of a study. docs/keys.md lists what goes into each."""

import functools
import itertools
from pathlib import Path
from typing import Any

from murkbench.analysis.strength import SAMPLE_PIXELS, SAMPLE_SIZE, STRENGTH_VERSION
from murkbench.datasets.originals import needs_pack
from murkbench.metrics.base import MetricSpec
from murkbench.store.keys import key_of, without_unset
from murkbench.store.layout import Layout
from murkbench.study.grid import Cell, Study
from murkbench.tasks import TASKS

# A dataset, a task, and whether there is a prompt: what decides the words that go with each item.
Asking = tuple[str, str, bool]


def asking(cell: Cell) -> Asking:
    return cell.dataset, cell.task, cell.prompt_text is not None


class Files:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.layout = Layout(Path(study.results))
        # A study has thousands of files, which share a few hashes of its items.
        self.group = functools.cache(self._group)
        self._request_items = functools.cache(self._name_requests)
        self._images_key = functools.cache(self._hash_images)
        self._requests_key = functools.cache(self._hash_requests)
        self._truth_key = functools.cache(self._hash_truth)

    def group_identity(self, cell: Cell) -> dict[str, Any]:
        """All of a request's identity but its item."""
        return without_unset(
            {
                "condition": self.study.condition(cell).identity,
                "model": self.study.models[cell.model].identity,
                "prompt": cell.prompt_text,
                "decoding": cell.decoding.identity,
                "seed": self.study.seed if cell.decoding.sampled else None,
            }
        )

    def request_items(self, cell: Cell) -> list[str]:
        """What each item goes by in the journal: its image, and its own question if that is in the prompt."""
        return self._request_items(asking(cell))

    def journal(self, cell: Cell) -> Path:
        return self.layout.journal(self.study.models[cell.model].key, self.group(cell))

    def pack(self, dataset: str) -> Path | None:
        digests = sorted({item.digest for item in self.study.datasets[dataset].items if needs_pack(item)})
        return self.layout.keyed("datasets", (dataset,), f"{key_of(digests)}.zip") if digests else None

    def degraded(self, dataset: str, condition: int, shard: int) -> Path:
        rows = self.study.datasets[dataset].rows(shard)
        return self._of_condition("degraded", dataset, condition, ".parquet", self._images_key(dataset, rows))

    def strength(self, dataset: str, condition: int) -> Path:
        sample = self._images_key(dataset, self.sample(dataset))
        return self._of_condition("strength", dataset, condition, ".json", sample, STRENGTH_VERSION)

    def sample(self, dataset: str) -> range:
        """The first items, and fewer of them where they are as large as pages."""
        areas = itertools.accumulate(
            item.width * item.height for item in self.study.datasets[dataset].items[:SAMPLE_SIZE]
        )
        return range(max(1, sum(area <= SAMPLE_PIXELS for area in areas)))

    def predictions(self, cell: Cell, shard: int) -> Path:
        rows = self.study.datasets[cell.dataset].rows(shard)
        key = key_of(self.group(cell), self._requests_key(asking(cell), rows))
        return self.layout.keyed("predictions", self._names(cell), f"{key}.jsonl")

    def responses(self, cell: Cell) -> Path:
        """A cell's cleaned responses."""
        return self.layout.keyed("scores", self._names(cell), f"responses-{self._cleaned_key(cell)}.parquet")

    def scores(self, cell: Cell, metric: MetricSpec) -> Path:
        key = key_of(self._cleaned_key(cell), self._truth_key(cell.dataset, cell.task), metric.name, metric.identity)
        return self.layout.keyed("scores", self._names(cell), f"{metric.name}-{key}.parquet")

    def all_scores(self, cell: Cell) -> list[Path]:
        return [
            self.responses(cell),
            *(self.scores(cell, metric) for metric in self.study.metrics[cell.task]),
        ]

    def _group(self, cell: Cell) -> str:
        return key_of(self.group_identity(cell))

    def _name_requests(self, how: Asking) -> list[str]:
        dataset, task, prompted = how
        questions = ((item, prompted and TASKS[task].question(item)) for item in self.study.datasets[dataset].items)
        return [key_of(item.digest, question) if question else item.digest for item, question in questions]

    def _cleaned_key(self, cell: Cell) -> str:
        dataset = self.study.datasets[cell.dataset]
        requests = self._requests_key(asking(cell), range(len(dataset.items)))
        return key_of(self.group(cell), requests, cell.task, dataset.cleaning, TASKS[cell.task].cleaning_version)

    def _hash_images(self, dataset: str, rows: range) -> str:
        items = self.study.datasets[dataset].items
        return key_of([(items[row].id, items[row].digest) for row in rows])

    def _hash_requests(self, how: Asking, rows: range) -> str:
        items, requests = self.study.datasets[how[0]].items, self._request_items(how)
        return key_of([(items[row].id, requests[row]) for row in rows])

    def _hash_truth(self, dataset: str, task: str) -> str:
        return key_of([TASKS[task].truth(item) for item in self.study.datasets[dataset].items])

    def _of_condition(self, stage: str, dataset: str, index: int, suffix: str, *content: object) -> Path:
        condition = self.study.datasets[dataset].conditions[index]
        names = (dataset, condition.noise, condition.level)
        return self.layout.keyed(stage, names, key_of(condition.key, *content) + suffix)

    def _names(self, cell: Cell) -> tuple[str, ...]:
        condition = self.study.condition(cell)
        return cell.model, cell.dataset, cell.task, cell.prompt, condition.noise, condition.level
