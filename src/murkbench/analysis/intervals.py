"""Scores with seeded 95% percentile-bootstrap intervals over items."""

import functools
from dataclasses import dataclass

import numpy as np

from murkbench.metrics.base import Metric, Numbers

RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    # None for a single item, which has nothing to resample.
    ci_low: float | None
    ci_high: float | None


def estimate(metric: type[Metric], statistics: Numbers, seed: int) -> dict[str, Estimate]:
    count = len(statistics)
    values = metric.aggregate(statistics.sum(axis=0), count)
    if count < 2:
        return {name: Estimate(float(value), None, None) for name, value in values.items()}
    resampled = metric.aggregate(_resample_weights(count, seed) @ statistics, count)
    return {
        name: Estimate(float(value), *map(float, np.quantile(resampled[name], [0.025, 0.975])))
        for name, value in values.items()
    }


@functools.lru_cache(maxsize=1)
def _resample_weights(count: int, seed: int) -> Numbers:
    """How often each resample draws each item. Cells of one dataset share them, so their draws are paired."""
    bits = np.random.PCG64(seed)
    weights = np.empty((RESAMPLES, count))
    for row in weights:
        row[:] = np.bincount((bits.random_raw(count) % count).astype(np.intp), minlength=count)
    return weights
