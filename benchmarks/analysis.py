"""640 cells × 1,000 items: our intervals, and then every analysis, against a plain NumPy loop for the intervals."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
from pathlib import Path

import numpy as np
import synthetic

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.planted import analysed, planted_block

from murkbench.analysis.intervals import Bootstrap
from murkbench.analysis.resampling import Resampling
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


def intervals(metric, cells):
    answered = {place: np.column_stack([own, np.ones(ITEMS)]) for place, own in cells.items()}
    bootstrap = Bootstrap(metric, answered, Resampling(range(ITEMS), 0, RESAMPLES))
    rows = (bootstrap.estimate(output, place) for place in cells for output in metric.outputs)
    return np.array([[row["ci_low"], row["ci_high"]] for row in rows])


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def line(name, loop, ours, whole):
    return f"{name:10}{loop:7.1f} s{ours:8.2f} s{loop / ours:6.1f} ×{whole:10.2f} s{loop / whole:6.1f} ×"


rng, totals = np.random.default_rng(0), np.zeros(3)
print(f"{'metric':10}{'loop':>9}{'intervals':>18}{'every analysis':>20}")
for name in METRICS:
    metric = TASKS["caption"].metric(name)
    cells = {
        (f"model{model}", *condition): np.column_stack(synthetic.statistics(name, 1, rng.random(ITEMS), rng))
        for model in range(8)
        for condition in CONDITIONS
    }
    (theirs, loop), (ours, quick) = timed(plain_loop, metric, cells.values()), timed(intervals, metric, cells)
    # The two draw different resamples.
    assert (np.abs(ours - theirs) < 0.2 * np.diff(theirs)).all()
    times = loop, quick, timed(analysed, planted_block(cells, metric=name))[1]
    print(line(name, *times), flush=True)
    totals += times
print(line("together", *totals))
