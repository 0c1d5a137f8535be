"""Every analysis of 640 cells × 1,000 items, against a plain NumPy loop that gives only the scores' intervals."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from pathlib import Path

import numpy as np
import synthetic

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.planted import analysed, planted_block

from murkbench.tasks import TASKS

ITEMS = RESAMPLES = 1000
METRICS = ("bleu", "rouge_l", "cider")
CONDITIONS = [("clean", "0"), *((f"noise{n // 5}", str(1 + n % 5)) for n in range(79))]


def plain_loop(metric, cells):
    rng, intervals = np.random.default_rng(0), []
    resamples = rng.integers(ITEMS, size=(RESAMPLES, ITEMS))
    for statistics in cells:
        draws = [metric.aggregate(statistics[rows].sum(axis=0), ITEMS) for rows in resamples]
        intervals += [np.quantile([draw[output] for draw in draws], [0.025, 0.975]) for output in metric.outputs]
    return np.array(intervals)


rng, totals = np.random.default_rng(0), np.zeros(2)
print(f"{'metric':10}{'loop':>8}{'ours':>8}{'ratio':>7}  largest gap between the bounds, in interval widths")
for name in METRICS:
    metric = TASKS["caption"].metric(name)
    cells = {
        (f"model{model}", *condition): np.column_stack(synthetic.statistics(name, 1, rng.random(ITEMS), rng))
        for model in range(8)
        for condition in CONDITIONS
    }
    block, start = planted_block(cells, metric=name), time.perf_counter()
    rows = analysed(block)
    middle = time.perf_counter()
    theirs = plain_loop(metric, cells.values())
    times = np.array([time.perf_counter() - middle, middle - start])
    gap = np.abs(np.array([[row["ci_low"], row["ci_high"]] for row in rows("scores")]) - theirs) / np.diff(theirs)
    print(f"{name:10}{times[0]:7.1f}s{times[1]:7.1f}s{times[0] / times[1]:7.1f}  {gap.max():.2f}", flush=True)
    totals += times
print(f"{'together':10}{totals[0]:7.1f}s{totals[1]:7.1f}s{totals[0] / totals[1]:7.1f}")
