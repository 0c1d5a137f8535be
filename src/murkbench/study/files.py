"""The key and path of every result of a study. docs/keys.md lists what goes into each."""

import functools
import itertools
from pathlib import Path
from typing import Any, NamedTuple

from murkbench.analysis.strength import SAMPLE_PIXELS, SAMPLE_SIZE, STRENGTH_VERSION
from murkbench.datasets.items import Item
from murkbench.datasets.originals import needs_pack
from murkbench.images import fitted_size
from murkbench.metrics.base import MetricSpec
from murkbench.noises.conditions import BLANK, Condition
from murkbench.noises.prompt_noises import PromptNoise
from murkbench.store.keys import key_of, without_unset
from murkbench.store.layout import Layout
from murkbench.study.grid import Cell, Study
from murkbench.tasks import TASKS


class Asking(NamedTuple):
    """What tells the requests of one group apart."""

    dataset: str
    task: str
    prompted: bool
    # Blank images of one size are one image. With sampling, each item still gets a draw of its own.
    blind: bool
    # The noise, its seed and the prompt that it works on.
    noisy: tuple[PromptNoise, int, str] | None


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
                "seed": self.study.seed + cell.repeat if cell.decoding.sampled else None,
            }
        )

    def asking(self, cell: Cell) -> Asking:
        blind = self.study.condition(cell).noise == BLANK and not cell.decoding.sampled
        noise = cell.prompt_noise
        noisy = (noise, self.study.seed + cell.repeat, cell.prompt_text or "") if noise else None
        return Asking(cell.dataset, cell.task, cell.prompt_text is not None, blind, noisy)

    def request_items(self, cell: Cell) -> list[str]:
        """What each item goes by in the journal: its image, and any words in the prompt that are its own."""
        return self._request_items(self.asking(cell))

    def prompt(self, cell: Cell, item: Item) -> str | None:
        """The words that are sent with an item."""
        text = TASKS[cell.task].full_prompt(item, cell.prompt_text)
        if text and cell.prompt_noise:
            return cell.prompt_noise.apply(text, self.study.seed + cell.repeat, item.digest)
        return text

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
        key = key_of(self.group(cell), self._requests_key(self.asking(cell), rows))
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
        dataset, task, names = self.study.datasets[how.dataset], TASKS[how.task], []
        for item in dataset.items:
            image = item.digest
            if how.blind:
                image = key_of(BLANK, fitted_size(item.width, item.height, dataset.conditions[0].resize))
            name = key_of(image, question) if how.prompted and (question := task.question(item)) else image
            if how.noisy:
                # Named by the outcome, so that two levels that give the same words are one request.
                noise, seed, prompt = how.noisy
                plain = task.full_prompt(item, prompt) or ""
                name = name if (sent := noise.apply(plain, seed, item.digest)) == plain else key_of(name, sent)
            names.append(name)
        return names

    def _cleaned_key(self, cell: Cell) -> str:
        dataset = self.study.datasets[cell.dataset]
        requests = self._requests_key(self.asking(cell), range(len(dataset.items)))
        return key_of(self.group(cell), requests, cell.task, dataset.cleaning, TASKS[cell.task].cleaning_version)

    def _hash_images(self, dataset: str, rows: range) -> str:
        items = self.study.datasets[dataset].items
        return key_of([(items[row].id, items[row].digest) for row in rows])

    def _hash_requests(self, how: Asking, rows: range) -> str:
        items, requests = self.study.datasets[how.dataset].items, self._request_items(how)
        return key_of([(items[row].id, requests[row]) for row in rows])

    def _hash_truth(self, dataset: str, task: str) -> str:
        return key_of([TASKS[task].truth(item) for item in self.study.datasets[dataset].items])

    def _of_condition(self, stage: str, dataset: str, index: int, suffix: str, *content: object) -> Path:
        condition = self.study.datasets[dataset].conditions[index]
        names = (dataset, condition.noise, _level_folder(condition))
        return self.layout.keyed(stage, names, key_of(condition.key, *content) + suffix)

    def _names(self, cell: Cell) -> tuple[str, ...]:
        condition = self.study.condition(cell)
        noise = cell.prompt_noise
        prompt = f"{cell.prompt}.{noise.name}.{noise.level}" if noise else cell.prompt
        return cell.model, cell.dataset, cell.task, prompt, condition.noise, _level_folder(condition)


def _level_folder(condition: Condition) -> str:
    return f"{condition.level}.{condition.restoration}" if condition.restoring else condition.level
