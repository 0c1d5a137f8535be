"""Scores many cells of one corpus, each metric prepared once."""

from collections.abc import Sequence
from types import TracebackType
from typing import Any, Self

import numpy as np

from murkbench.errors import MurkbenchError
from murkbench.metrics.base import Corpus, Metric, MetricSpec, Numbers


class Scorer:
    def __init__(self, corpus: Corpus, kinds: Sequence[type[Metric]]) -> None:
        self._corpus = corpus
        self._kinds = {kind.name: kind for kind in kinds}
        self._metrics: dict[str, Metric] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        for metric in self._metrics.values():
            metric.close()

    def read_ahead(self, specs: Sequence[MetricSpec], cells: Sequence[Sequence[str]]) -> None:
        """Tokenise the next cells' predictions in one go, and forget earlier ones."""
        if any(spec.tokenizer for spec in specs):
            self._corpus.tokenizer.forget()
            self._corpus.tokenizer.tokenize([text for predictions in cells for text in predictions])

    def statistics(self, spec: MetricSpec, predictions: Sequence[str]) -> tuple[Numbers, list[str]]:
        """The per-item statistics, and any warnings about the metric on this corpus."""
        if spec.name not in self._metrics:
            self._metrics[spec.name] = self._kinds[spec.name](spec, self._corpus)
        metric = self._metrics[spec.name]
        statistics = metric.statistics(predictions)
        if not np.isfinite(statistics).all():
            raise MurkbenchError(f"{spec.name} gave a value that is not a number")
        return statistics, metric.warnings

    def details(self, spec: MetricSpec, predictions: Sequence[str]) -> list[dict[str, Any]]:
        return self._metrics[spec.name].details(predictions)


def tokenizer_of(specs: Sequence[MetricSpec]) -> str:
    """All metrics of a task share one. Where none tokenises, it is never run."""
    return next((spec.tokenizer for spec in specs if spec.tokenizer), "nltk")
