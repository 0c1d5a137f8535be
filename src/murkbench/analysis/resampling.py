"""A seeded bootstrap over items or clusters of them.

Draws are a quantity's value on the items as they are, followed by its value on each resample. All cells of a
dataset share their resamples, so any arithmetic on draws is paired.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from murkbench.metrics.base import Numbers

ALPHA = 0.05
# On this grid sums are exact, so they don't depend on the order in which a processor adds.
_GRID = 2.0**32
_WEIGHTS_AT_ONCE = 8_000_000


@dataclass(frozen=True)
class Sample:
    """The items behind some draws, and the number of independent units among them."""

    n: int
    units: int

    def estimate(self, draws: Numbers) -> dict[str, float | None]:
        low, high = self.interval(draws)
        return {"value": defined(draws[0]), "ci_low": low, "ci_high": high, "n": self.n}

    def interval(self, draws: Numbers) -> tuple[float | None, float | None]:
        """Percentiles, widened for small samples as t widens z (Hesterberg's expanded interval)."""
        value, ordered = float(draws[0]), np.sort(draws[1:])
        count = int(np.searchsorted(ordered, math.nan))
        if self.units < 2 or math.isnan(value) or count < len(ordered) * (1 - ALPHA / 2):
            return None, None
        outside = max(0, round(_tail(self.units) * (count + 1)) - 1)
        return min(value, float(ordered[outside])), max(value, float(ordered[count - 1 - outside]))

    def p_value(self, draws: Numbers) -> float:
        """Two-sided, against no difference: a t test with the bootstrap's standard error.

        It is never below the level at which the interval would reach 0, so no verdict goes beyond its interval.
        """
        if self.units < 2 or not abs(draws[0]) > 1e-9:
            return 1.0
        from scipy.special import ndtri, stdtr

        error = math.sqrt(variance(draws))
        distance = abs(draws[0]) / error if error else math.inf
        if against := np.count_nonzero(draws[1:] * draws[0] <= 0):
            distance = min(distance, max(0, -ndtri((against + 0.5) / len(draws))))
        p = 2 * float(stdtr(self.units - 1, -distance * math.sqrt((self.units - 1) / self.units)))
        # Even if every unit points the same way, that happens by chance this often.
        return max(p, 2.0 ** (1 - min(self.units, 1000)))


class Resampling:
    def __init__(self, clusters: ArrayLike, seed: int, resamples: int) -> None:
        self.clusters = np.unique(clusters, return_inverse=True)[1]
        self.seed, self.resamples = seed, resamples
        self.whole = Sample(len(self.clusters), int(self.clusters.max()) + 1)
        bits, units = np.random.PCG64(seed), self.whole.units
        self._weights = np.empty((resamples, len(self.clusters)), np.uint8)
        for row in self._weights:
            row[:] = np.bincount((bits.random_raw(units) % units).astype(np.intp), minlength=units)[self.clusters]

    def sums(self, statistics: Numbers, rows: ArrayLike | slice = slice(None)) -> Numbers:
        """Draws of each column's sum. `statistics` has a line for each of the items in `rows`."""
        statistics = np.asarray(statistics, np.float64)
        gridded = np.rint(statistics * _GRID) / _GRID
        step = max(1, _WEIGHTS_AT_ONCE // len(self.clusters))
        parts = (self._weights[at : at + step, rows] for at in range(0, self.resamples, step))  # type: ignore[index]
        return np.vstack([_column_sums(statistics, gridded), *(part.astype(np.float64) @ gridded for part in parts)])


def _column_sums(statistics: Numbers, gridded: Numbers) -> Numbers:
    """The same to the last bit, whatever other columns stand beside one."""
    sums: Numbers = gridded.sum(axis=0) + np.rint((statistics - gridded) * _GRID * 2**24).sum(axis=0) / _GRID / 2**24
    return sums


def variance(draws: Numbers) -> float:
    resampled = draws[1:]
    spread = float(resampled.var())
    return float(resampled[np.isfinite(resampled)].var()) if math.isnan(spread) else spread


def defined(value: float) -> float | None:
    # Adding zero turns -0 into 0.
    return None if math.isnan(value) else float(value) + 0.0


def share(part: Numbers, whole: Numbers) -> Numbers:
    """Undefined where the whole is not above 0."""
    shape = np.broadcast(part, whole).shape
    result: Numbers = np.divide(part, whole, out=np.full(shape, math.nan), where=whole > 1e-9)
    return result


def holm(p_values: list[float]) -> list[float]:
    adjusted, highest = [1.0] * len(p_values), 0.0
    for smaller, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - smaller) * p_values[index]))
    return adjusted


@functools.cache
def _tail(units: int) -> float:
    from scipy.special import ndtr, stdtrit

    return float(ndtr(math.sqrt(units / (units - 1)) * stdtrit(units - 1, ALPHA / 2)))
