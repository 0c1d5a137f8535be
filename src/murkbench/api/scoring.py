"""`murkbench.score`: scores for predictions that were made elsewhere."""

import functools
import math
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from murkbench.analysis.intervals import estimate
from murkbench.analysis.options import AnalysisOptions
from murkbench.analysis.resampling import Resampling
from murkbench.api.frames import typed_frame
from murkbench.datasets.annotations import read_annotations
from murkbench.datasets.inspection import inspect_images
from murkbench.datasets.items import Item
from murkbench.datasets.originals import Originals
from murkbench.datasets.predictions import Prediction, predictions_in_rows, read_predictions
from murkbench.datasets.selection import with_ids
from murkbench.datasets.units import clusters_of, in_pairs, listed_rotations
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.base import Corpus, MetricSpec, item_scores
from murkbench.metrics.resolution import kind_of, preflight, resolve_metrics
from murkbench.metrics.scoring import Scorer, tokenizer_of
from murkbench.metrics.tokenizers import LABELS, Tokenizer, automatic_tokenizer
from murkbench.plugins import registry
from murkbench.store.manifest import Manifest
from murkbench.store.resolver import Resolver
from murkbench.study.benchmarks import Benchmark, built_in_benchmarks, find_benchmark, is_benchmark_file
from murkbench.study.tasks import check_truth_of_metrics, default_metrics, task_metrics, tasks_for
from murkbench.tasks import TASKS
from murkbench.tasks.base import Task
from murkbench.tasks.own import resolve_task
from murkbench.tasks.vqa import VQA, read_question

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Scored:
    """The scores of some predictions. `scored["accuracy"]` gives one metric's value.

    Attributes:
        n: The number of items.
        metrics: For each metric, its `value`, `ci_low`, `ci_high` and `signature`.
        warnings: What to read before quoting a number.
        lines: For each item, its `id` and its scores, with any details that a metric gives.
    """

    n: int
    metrics: dict[str, dict[str, Any]]
    warnings: list[str]
    lines: list[dict[str, Any]] = field(repr=False)
    _texts: list[dict[str, Any]] = field(repr=False)

    def __getitem__(self, metric: str) -> float:
        return float(self.metrics[metric]["value"])

    @property
    def scores(self) -> "DataFrame":
        """A row for each metric, with the columns of scores.csv that apply."""
        rows = [{"metric": name, "n": self.n, **entry} for name, entry in self.metrics.items()]
        return typed_frame(rows, ("metric", "value", "ci_low", "ci_high", "n", "signature"))

    def items(self) -> "DataFrame":
        """A row for each item: its `id`, `response`, what was `extracted`, the `truth`, and its scores."""
        import pandas as pd

        return pd.DataFrame([texts | line for texts, line in zip(self._texts, self.lines, strict=True)])


def score(
    task: str,
    rows: "Iterable[Mapping[str, Any]] | DataFrame | Location",
    *,
    metrics: object = None,
    references: Location | None = None,
    images: Location | None = None,
    tokenizer: str = "auto",
    cleaning: str | None = None,
    seed: int = 0,
) -> Scored:
    """Score predictions that were made elsewhere.

    Args:
        task: "caption", "ocr", "vqa", a task of your own, or a benchmark such as "textvqa".
        rows: Dicts, a frame or a JSON Lines file. Each row has `prediction`, an optional `id`, and the truth:
            `references` (caption), `reference` (ocr), or `answer` with optional `choices` (vqa).
        metrics: A list as in a config. By default the task's.
        references: An annotation file, for captions that come without theirs.
        images: The folder of the images, for a metric that looks at them.
        tokenizer: "auto", "ptb" or "nltk".
        cleaning: By default "none" for captions, and "default" for the rest.
        seed: That of the intervals.

    Returns:
        The scores with their intervals and signatures, and each item's.
    """
    resolver = Resolver(Path.cwd())
    benchmark = (
        find_benchmark(task, resolver) if task.lower() in built_in_benchmarks() or is_benchmark_file(task) else None
    )
    if not (benchmark or task in TASKS or registry.TASKS.offers(task)):
        raise unknown("task or benchmark", task, [*TASKS, *built_in_benchmarks()])
    chosen = _as_published(benchmark) if benchmark else resolve_task(task, None, resolver)
    cleaning = cleaning or chosen.cleaning_elsewhere
    if cleaning not in chosen.cleanings:
        raise unknown("cleaning", cleaning, chosen.cleanings)
    warnings: list[str] = []
    if isinstance(rows, str | os.PathLike):
        with located(rows):
            predictions = read_predictions(Path(rows), warnings)
            items = _items(chosen, predictions, references, warnings)
    else:
        predictions = predictions_in_rows(rows)
        items = _items(chosen, predictions, references, warnings)
    if benchmark:
        items = _in_units(items, benchmark)
    if metrics is None:
        metrics = benchmark.metrics if benchmark else default_metrics(chosen, items)
    specs = _specs(chosen, metrics, tokenizer, resolver)
    check_truth_of_metrics(chosen, specs, items, warnings)
    if images is not None and any(kind_of(spec).needs_images for spec in specs) and all(item.image for item in items):
        items = inspect_images(items, Path(images), Manifest(), False, warnings)
    elif any(spec.built_in and spec.built_in.needs_images for spec in specs):
        raise MurkbenchError("this metric needs --images, and each item's `image` or --references")
    return _scored(chosen, items, [each.text for each in predictions], specs, cleaning, seed, warnings)


def _as_published(benchmark: Benchmark) -> Task:
    return replace(VQA, read_item=functools.partial(read_question, answers_are=benchmark.answers_are, published=True))


def _in_units(items: list[Item], benchmark: Benchmark) -> list[Item]:
    for name in benchmark.needs:
        if name != "choices" and not all(item.column(name) for item in items):
            raise MurkbenchError(f"the benchmark needs `{name}` in each row")
    if benchmark.pairs:
        return in_pairs(items)
    return (listed_rotations(items) or items) if benchmark.circular else items


def _items(task: Task, predictions: list[Prediction], references: Location | None, warnings: list[str]) -> list[Item]:
    if references is None:
        items = []
        for prediction in predictions:
            with located(prediction.record.place):
                items.append(task.read_item(prediction.id, prediction.record))
        tasks_for([task], items)
        return items
    known = read_annotations(Path(references)).items
    items = with_ids(known, [prediction.id for prediction in predictions])
    if not all(map(task.truth, items)):
        raise MurkbenchError(f"--references reads captions. For {task.name}, put the truth on each line.")
    if unanswered := len(known) - len(items):
        warnings.append(f"{unanswered:,} items of {references} have no prediction and are not scored")
    return items


def _specs(task: Task, written: object, tokenizer: str, resolver: Resolver) -> list[MetricSpec]:
    if tokenizer not in ("auto", *LABELS):
        raise unknown("tokenizer", tokenizer, ["auto", *LABELS])
    with located("metrics"):
        chosen = task_metrics(task, list(written) if isinstance(written, tuple) else written, resolver)
    specs = resolve_metrics(chosen, resolver, automatic_tokenizer if tokenizer == "auto" else lambda: tokenizer)
    for spec in specs:
        preflight(spec)
    return specs


def _scored(
    task: Task,
    items: list[Item],
    responses: list[str],
    specs: list[MetricSpec],
    cleaning: str,
    seed: int,
    warnings: list[str],
) -> Scored:
    replies = task.replies(cleaning, responses)
    cleaned = [task.clean(cleaning, reply, item) for reply, item in zip(replies, items, strict=True)]
    lines: list[dict[str, Any]] = [{"id": item.id} for item in items]
    metrics = {}
    resampling = Resampling(
        clusters_of(items, None, by_image=any(item.answers for item in items)), abs(seed), AnalysisOptions().resamples
    )
    load_image = Originals(None).load if all(item.file for item in items) else None
    with (
        tempfile.TemporaryDirectory() as cache,
        Scorer(Corpus(items, Tokenizer(tokenizer_of(specs)), Path(cache), load_image)) as scorer,
    ):
        for spec in specs:
            statistics, notes = scorer.statistics(spec, cleaned)
            warnings += notes
            estimates = estimate(kind_of(spec), statistics, resampling)
            per_item = item_scores(kind_of(spec), statistics)
            for line, details in zip(lines, scorer.details(spec, cleaned), strict=True):
                line |= details
            for output in spec.outputs:
                metrics[output] = {name: estimates[output][name] for name in ("value", "ci_low", "ci_high")}
                metrics[output]["signature"] = task.signature(spec, cleaning)
                for line, value in zip(lines, per_item[output].tolist(), strict=True):
                    line[output] = None if math.isnan(value) else value
    texts = [
        {"id": item.id, "response": response, "extracted": text, "truth": task.plain_truth(item)}
        for item, response, text in zip(items, responses, cleaned, strict=True)
    ]
    return Scored(len(items), metrics, warnings, lines, texts)
