"""How often intervals cover the truth, and tests raise a false alarm, on samples of real predictions."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from murkbench.analysis.collected import Place
from murkbench.analysis.intervals import Bootstrap, estimate
from murkbench.analysis.resampling import ALPHA, Resampling
from murkbench.datasets.items import Item
from murkbench.metrics.base import Corpus
from murkbench.metrics.resolution import choose_metrics, resolve_metrics
from murkbench.metrics.scoring import Scorer
from murkbench.metrics.tokenizers import Tokenizer
from murkbench.store.resolver import Resolver
from murkbench.tasks import TASKS

SAMPLE = 200
CAPTION = TASKS["caption"]


def read_population(path):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    items = [Item(str(line["id"]), "", tuple(line["references"])) for line in lines]
    return items, [line["prediction"] for line in lines]


def statistics_of(items, predictions, names, tokenizer="nltk"):
    resolver = Resolver(Path.cwd())
    specs = resolve_metrics(choose_metrics(names, CAPTION.metrics, resolver), resolver, lambda: tokenizer)
    with (
        tempfile.TemporaryDirectory() as cache,
        Scorer(Corpus(items, Tokenizer(tokenizer), Path(cache))) as scorer,
    ):
        return {CAPTION.metric(spec.name): scorer.statistics(spec, predictions)[0] for spec in specs}


def coverage(metric, population, trials, rescored=None):
    """`rescored(rows)` gives a sample's statistics, where they depend on the sample."""
    rng, hits = np.random.default_rng(0), Counter()
    truth = metric.aggregate(population.sum(axis=0), len(population))
    for trial in range(trials):
        if trial % 50 == 0:
            resampling = Resampling(range(SAMPLE), trial, 1000)
        rows = rng.choice(len(population), SAMPLE, replace=not rescored)
        for output, row in estimate(metric, rescored(rows) if rescored else population[rows], resampling).items():
            hits[output] += row["ci_low"] <= truth[output] <= row["ci_high"]
    return {output: hits[output] / trials for output in metric.outputs if output not in ("testlen", "reflen")}


def false_alarms(metric, population, trials):
    """Two cells that are equal in truth: each gives half the items the same response, and the rest by lot."""
    rng, alarms = np.random.default_rng(0), Counter()
    places = [Place("a"), Place("b")]
    population = np.column_stack([population, np.ones(len(population))])
    for trial in range(trials):
        if trial % 50 == 0:
            resampling = Resampling(range(SAMPLE), trial, 1000)
        first, second = rng.integers(len(population), size=(2, SAMPLE))
        second = np.where(rng.random(SAMPLE) < 0.5, first, second)
        bootstrap = Bootstrap(metric, dict(zip(places, population[[first, second]], strict=True)), resampling)
        for output in metric.outputs:
            (a, b), sample = bootstrap.paired(output, places)
            alarms[output] += sample.p_value(a - b) < ALPHA
    return {output: alarms[output] / trials for output in metric.outputs}
