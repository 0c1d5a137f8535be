"""Scores with 95% intervals: a seeded percentile bootstrap over items, or Wilson's for a proportion."""

import functools
import math
from dataclasses import dataclass
from statistics import NormalDist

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
    resampled = metric.aggregate(_resample_weights(count, seed) @ statistics, count)
    estimates = {}
    for name, value in values.items():
        if name in metric.proportions:
            estimates[name] = Estimate(float(value), *wilson(float(value), count))
        elif count < 2:
            estimates[name] = Estimate(float(value), None, None)
        else:
            estimates[name] = Estimate(float(value), *map(float, np.quantile(resampled[name], [0.025, 0.975])))
    return estimates


def wilson(share: float, count: int) -> tuple[float, float]:
    """Unlike the bootstrap's, this interval has a width even when all or none are right."""
    spread = NormalDist().inv_cdf(0.975) ** 2 / count
    reach = math.sqrt(spread * (share * (1 - share) + spread / 4))
    low, high = ((share + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
    return (low if share > 0 else 0.0), (high if share < 1 else 1.0)


@functools.lru_cache(maxsize=1)
def _resample_weights(count: int, seed: int) -> Numbers:
    """How often each resample draws each item. Cells of one dataset share them, so their draws are paired."""
    bits = np.random.PCG64(seed)
    weights = np.empty((RESAMPLES, count))
    for row in weights:
        row[:] = np.bincount((bits.random_raw(count) % count).astype(np.intp), minlength=count)
    return weights
