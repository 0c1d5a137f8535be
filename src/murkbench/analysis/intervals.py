"""Scores with 95% intervals: the bootstrap's, or Wilson's for a proportion."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np

from murkbench.analysis.collected import Place, Row
from murkbench.analysis.resampling import Resampling, Sample, variance
from murkbench.metrics.base import Metric, Numbers

_NUMBERS_AT_ONCE = 4_000_000


class Bootstrap:
    """One metric's draws in many cells. A cell's statistics end with a column that is 1 for each answered item."""

    def __init__(self, metric: type[Metric], statistics: Mapping[Place, Numbers], resampling: Resampling) -> None:
        self.metric, self.statistics, self.resampling = metric, statistics, resampling
        self._failed = {
            place: rows for place, own in statistics.items() if len(rows := np.flatnonzero(own[:, -1] == 0))
        }
        self._sums: dict[Place, Numbers] = {}
        self._draws: dict[Place, dict[str, Numbers]] = {}
        places, width = list(statistics), len(metric.columns) + 1
        step = max(1, _NUMBERS_AT_ONCE // (width * max(resampling.whole.n, resampling.resamples)))
        for start in range(0, len(places), step):
            chunk = places[start : start + step]
            sums = resampling.sums(np.hstack([statistics[place] for place in chunk]))
            for index, place in enumerate(chunk):
                # By column, since a metric works on a few columns over many draws.
                own = np.asfortranarray(sums[:, index * width : (index + 1) * width])
                self._draws[place] = self._aggregate(own)
                if self._failed:
                    self._sums[place] = own

    def paired(self, output: str, places: Sequence[Place]) -> tuple[Numbers, Sample]:
        """A line of draws for each cell, over the items that all of them answered."""
        failed = [self._failed[place] for place in places if place in self._failed] if self._failed else []
        if not failed:
            return np.array([self._draws[place][output] for place in places]), self.resampling.whole
        rows = np.unique(np.concatenate(failed))
        sums = (self._sums[place] - self.resampling.sums(self.statistics[place][rows], rows) for place in places)
        kept = np.delete(self.resampling.clusters, rows)
        return np.array([self._aggregate(each)[output] for each in sums]), Sample(len(kept), len(np.unique(kept)))

    def estimate(self, output: str, place: Place, repeats: int = 1) -> Row:
        (draws,), sample = self.paired(output, [place])
        row: Row = sample.estimate(draws)
        if output in self.metric.proportions and row["value"] is not None:
            proportion = min(1.0, max(0.0, row["value"]))
            row["ci_low"], row["ci_high"] = wilson(proportion, _effective_count(draws, sample, repeats))
        return row

    def _aggregate(self, sums: Numbers) -> dict[str, Numbers]:
        with np.errstate(all="ignore"):
            scores = self.metric.aggregate(sums[:, :-1], sums[:, -1])
        return {output: np.where(sums[:, -1] > 0, draws, math.nan) for output, draws in scores.items()}


def estimate(metric: type[Metric], statistics: Numbers, resampling: Resampling) -> dict[str, Row]:
    """Each output's value, interval and n, for one cell in which no request failed."""
    place = Place("")
    bootstrap = Bootstrap(metric, {place: np.column_stack([statistics, np.ones(len(statistics))])}, resampling)
    return {output: bootstrap.estimate(output, place) for output in metric.outputs}


def wilson(share: float, count: float) -> tuple[float, float]:
    """Unlike the bootstrap's, this interval has a width even when all or none are right."""
    spread = NormalDist().inv_cdf(0.975) ** 2 / count
    reach = math.sqrt(spread * (share * (1 - share) + spread / 4))
    low, high = ((share + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
    return (low if share > 0 else 0.0), (high if share < 1 else 1.0)


def _effective_count(draws: Numbers, sample: Sample, repeats: int) -> float:
    """How many independent answers would vary as much as these, which share passages or items."""
    spread = variance(draws)
    if sample.units == sample.n * repeats or spread < 1e-15:
        return sample.units
    independent = float(draws[0] * (1 - draws[0])) / spread * (sample.units - 1) / sample.units
    return min(max(independent, sample.units), sample.n * repeats)
