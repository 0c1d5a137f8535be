"""Scores with 95% intervals: the bootstrap's, or Wilson's for a proportion."""

import functools
import math
import weakref
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from murkbench.analysis.collected import Place, Row
from murkbench.analysis.resampling import Resampling, Sample, share, variance
from murkbench.metrics.base import Metric, Numbers
from murkbench.noises.conditions import BLANK, CLEAN

Mask = NDArray[np.bool_]

_NUMBERS_AT_ONCE = 4_000_000
_NARROWED_KEPT = 4096


class Bootstrap:
    """One metric's draws in many cells. A cell's statistics end with a column that is 1 for each answered item.

    `asked` has, for each sampled cell, a mask of its items. Any other cell was asked about all.
    """

    def __init__(
        self,
        metric: type[Metric],
        statistics: Mapping[Place, Numbers],
        resampling: Resampling,
        asked: Mapping[Place, Mask] | None = None,
    ) -> None:
        self.metric, self.statistics, self.resampling = metric, statistics, resampling
        self._asked = asked or {}
        missing = {place: (own[:, -1] == 0) & self._asked.get(place, True) for place, own in statistics.items()}
        self._failed = {place: mask for place, mask in missing.items() if mask.any()}
        self._sums: dict[Place, Numbers] = {}
        self._draws: dict[Place, dict[str, Numbers]] = {}
        # A cache of a bound method would make a cycle, and keep every metric's arrays until the collector runs.
        draws_over = functools.partial(Bootstrap._draws_over, weakref.proxy(self))
        self._narrowed = functools.lru_cache(maxsize=_NARROWED_KEPT)(draws_over)
        places, width = list(statistics), len(metric.columns) + 1
        step = max(1, _NUMBERS_AT_ONCE // (width * max(resampling.whole.n, resampling.resamples)))
        for start in range(0, len(places), step):
            chunk = places[start : start + step]
            sums = resampling.sums(np.hstack([statistics[place] for place in chunk]))
            for index, place in enumerate(chunk):
                # By column, since a metric works on a few columns over many draws.
                own = np.asfortranarray(sums[:, index * width : (index + 1) * width])
                self._draws[place] = self._aggregate(own, place in self._asked)
                if self._failed:
                    self._sums[place] = own

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    def items_asked(self, place: Place) -> int:
        return int(self._asked[place].sum()) if place in self._asked else self.resampling.whole.n

    def paired(self, output: str, places: Sequence[Place]) -> tuple[Numbers, Sample]:
        """A line of draws for each cell, each over its own items, less those that failed in any of the cells.

        Beside sampled cells, a clean or blank one counts only the items that they have between them.
        """
        failed = [self._failed[place] for place in places if place in self._failed] if self._failed else []
        shown = self._items_shown(places) if self._asked else None
        if not failed and shown is None:
            return np.array([self._draws[place][output] for place in places]), self.resampling.whole
        kept = np.ones(self.resampling.whole.n, bool) if shown is None else shown
        if failed:
            kept = kept & ~np.any(failed, axis=0)
        packed = np.packbits(kept).tobytes()
        whole = [not failed and place in self._asked for place in places]
        draws = (self._draws[p] if as_is else self._narrowed(p, packed) for p, as_is in zip(places, whole, strict=True))
        return np.array([each[output] for each in draws]), self.resampling.sample_of(kept)

    def estimate(self, output: str, place: Place, repeats: int = 1) -> Row:
        (draws,), sample = self.paired(output, [place])
        return _of_proportion(draws, sample, repeats) if output in self.metric.proportions else sample.estimate(draws)

    def _items_shown(self, places: Sequence[Place]) -> Mask | None:
        """The items that the degraded cells have between them, or None if that is all."""
        degraded = [place for place in places if place.noise not in (CLEAN, BLANK)] or places
        if not all(place in self._asked for place in degraded):
            return None
        shown: Mask = np.any([self._asked[place] for place in degraded], axis=0)
        return None if shown.all() else shown

    def _draws_over(self, place: Place, packed: bytes) -> dict[str, Numbers]:
        """A cell's draws over only some items, given as a mask in bits."""
        kept = np.unpackbits(np.frombuffer(packed, np.uint8), count=self.resampling.whole.n).astype(bool)
        by_subtraction = place in self._sums and 2 * kept.sum() > len(kept)
        rows = np.flatnonzero(~kept if by_subtraction else kept)
        sums = self.resampling.sums(self.statistics[place][rows], rows)
        return self._aggregate(self._sums[place] - sums if by_subtraction else sums, bool(self._asked))

    def _aggregate(self, sums: Numbers, is_sampled: bool) -> dict[str, Numbers]:
        with np.errstate(all="ignore"):
            scores = self.metric.aggregate(sums[:, :-1], sums[:, -1])
        has_items = sums[:, -1] > 0
        if not (is_sampled and has_items[0]):
            return {output: np.where(has_items, draws, math.nan) for output, draws in scores.items()}
        # A resample can miss a small cell, and would then leave a mean over many cells undefined.
        scores = {output: np.where(has_items, draws, draws[0]) for output, draws in scores.items()}
        return scores if self.metric.is_a_mean() else {output: _unbiased(draws) for output, draws in scores.items()}


def _unbiased(draws: Numbers) -> Numbers:
    """With the resamples moved to lie around the bias-corrected value.

    A corpus metric such as BLEU comes out low on few items, and lower again in resamples. A mean over many sampled
    cells averages away their chance but not that bias, so its plain percentiles would miss.
    """
    resamples = draws[1:][np.isfinite(draws[1:])]
    if not len(resamples):
        return draws
    moved = np.clip(draws[1:] - 2 * (resamples.mean() - draws[0]), resamples.min(), resamples.max())
    return np.concatenate([draws[:1], moved])


def estimate_share(outcomes: Numbers, resampling: Resampling) -> Row:
    """The share of ones. `outcomes` has a line for each repeat and a column for each item, with NaN for none."""
    counts = np.isfinite(outcomes).sum(axis=0)
    rows = np.flatnonzero(counts)
    means = np.nansum(outcomes, axis=0)[rows] / counts[rows]
    ones, items = resampling.sums(np.column_stack([means, np.ones(len(rows))]), rows).T
    return _of_proportion(share(ones, items), resampling.sample_of(rows), len(outcomes))


def _of_proportion(draws: Numbers, sample: Sample, repeats: int) -> Row:
    row: Row = sample.estimate(draws)
    if row["value"] is not None:
        proportion = min(1.0, max(0.0, row["value"]))
        row["ci_low"], row["ci_high"] = wilson(proportion, _effective_count(draws, sample, repeats))
    return row


def estimate(metric: type[Metric], statistics: Numbers, resampling: Resampling) -> dict[str, Row]:
    """Each output's value, interval and n, for one cell in which no request failed."""
    place = Place("")
    bootstrap = Bootstrap(metric, {place: np.column_stack([statistics, np.ones(len(statistics))])}, resampling)
    return {output: bootstrap.estimate(output, place) for output in metric.outputs}


def wilson(proportion: float, count: float) -> tuple[float, float]:
    """Unlike the bootstrap's, this interval has a width even when all or none are right."""
    spread = NormalDist().inv_cdf(0.975) ** 2 / count
    reach = math.sqrt(spread * (proportion * (1 - proportion) + spread / 4))
    low, high = ((proportion + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
    return (low if proportion > 0 else 0.0), (high if proportion < 1 else 1.0)


def _effective_count(draws: Numbers, sample: Sample, repeats: int) -> float:
    """How many independent answers would vary as much as these, which share passages or items."""
    spread = variance(draws)
    if sample.units == sample.n * repeats or spread < 1e-15:
        return sample.units
    independent = float(draws[0] * (1 - draws[0])) / spread * (sample.units - 1) / sample.units
    return min(max(independent, sample.units), sample.n * repeats)
