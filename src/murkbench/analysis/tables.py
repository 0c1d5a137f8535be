"""Every analysis of a study, as rows of named tables. docs/analysis.md describes each."""

import statistics
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from murkbench.analysis import controls, rankings
from murkbench.analysis.collected import Block, Collected, CollectedCell, CollectedDataset, CollectedMetric, Row
from murkbench.analysis.comparisons import comparisons
from murkbench.analysis.deltas import Changes, deltas
from murkbench.analysis.effects import effects
from murkbench.analysis.intervals import Bootstrap
from murkbench.analysis.resampling import Resampling
from murkbench.analysis.robustness import robustness, thresholds
from murkbench.analysis.scores import Scores
from murkbench.errors import MurkbenchError
from murkbench.metrics.base import Metric, Numbers
from murkbench.store.layout import Layout
from murkbench.store.parquet import read_numbers

# A file's statistics, with a line for every item and a last column that is 1 for those that were answered.
Loader = Callable[[str, type[Metric], list[str]], Numbers]
Rows = Iterator[tuple[str, Row]]


def stored_in(layout: Layout) -> Loader:
    def load(name: str, metric: type[Metric], ids: list[str]) -> Numbers:
        answered, numbers = read_numbers(layout.stored(name), metric.columns)
        filled = np.zeros((len(ids), len(metric.columns) + 1))
        rows: slice | list[int] = slice(None)
        if answered != ids:
            at = {item: row for row, item in enumerate(ids)}
            if not set(answered) <= set(at):
                raise MurkbenchError(f"{layout.root / name} is about other items. Delete it and run again.")
            rows = [at[item] for item in answered]
        filled[rows, :-1], filled[rows, -1] = numbers, 1
        return filled

    return load


def analyse(collected: Collected, load: Loader) -> Rows:
    for dataset in collected.datasets:
        clusters = np.array(dataset.clusters)
        whole = Resampling(clusters, collected.seed, collected.options.resamples)
        subsets = {
            (column, value): (rows, Resampling(clusters[rows], collected.seed, collected.options.resamples))
            for column, values in dataset.breakdowns
            for value in sorted(set(values))
            for rows in [np.flatnonzero(np.array(values) == value)]
        }
        blocks = [block for block in collected.blocks if block.dataset == dataset.name]
        changes = []
        for block in blocks:
            for spec in block.metrics:
                metric = block.kind(spec)
                pooled, by_seed = {}, {}
                for cell in block.cells:
                    repeats = [load(files[spec.name], metric, dataset.ids) for files in cell.statistics]
                    pooled[cell.place] = _pooled(repeats)
                    by_seed[cell.place] = [each.sum(axis=0) for each in repeats] if len(repeats) > 1 else []
                bootstrap = Bootstrap(metric, pooled, whole)
                for cell in block.cells:
                    yield from _score_rows(block, spec, cell, bootstrap, by_seed[cell.place])
                for (column, value), (rows, resampling) in subsets.items():
                    part = Bootstrap(metric, {place: own[rows] for place, own in pooled.items()}, resampling)
                    yield from _breakdown_rows(block, spec, {"column": column, "subset": value}, part)
                for scores in (Scores(block, bootstrap, output) for output in spec.outputs if metric.direction(output)):
                    labels = block.labels | {"metric": scores.output}
                    yield from ((table, labels | row) for table, row in _derived_rows(collected, dataset, scores))
                    if any(other.verbatim for other in blocks):
                        changes.append(Changes.measured(scores))
        yield from deltas(changes)


def _pooled(repeats: list[Numbers]) -> Numbers:
    """Each item's mean over the repeats that answered it, so that the item stays the unit."""
    total = np.sum(repeats, axis=0)
    mean: Numbers = total / np.maximum(total[:, -1:], 1)
    # Counts fit in half the memory.
    compact = mean.astype(np.float32)
    return compact if np.array_equal(compact, mean) else mean  # type: ignore[return-value]


def _score_rows(
    block: Block, spec: CollectedMetric, cell: CollectedCell, bootstrap: Bootstrap, by_seed: list[Numbers]
) -> Rows:
    repeats, items = len(cell.statistics), bootstrap.resampling.whole.n
    for output in spec.outputs:
        estimate = bootstrap.estimate(output, cell.place, repeats)
        failed = round(repeats * items - (sum(sums[-1] for sums in by_seed) if by_seed else estimate["n"]))
        signature = (
            spec.signature + (f"|repeats:{repeats}" if by_seed else "") + (f"|failed:{failed}" if failed else "")
        )
        row = block.labels | cell.place._asdict() | {"metric": output} | estimate
        yield "scores", row | {"signature": signature, "level_rank": cell.level_rank, "params": cell.params}
        if by_seed:
            values = [float(bootstrap.metric.aggregate(sums[:-1], sums[-1])[output]) for sums in by_seed]
            spread = {"lowest": min(values), "highest": max(values), "sd": statistics.stdev(values)}
            yield "repeats", row | {"repeats": repeats} | spread


def _breakdown_rows(block: Block, spec: CollectedMetric, subset: Row, bootstrap: Bootstrap) -> Rows:
    for cell in block.cells:
        labels = block.labels | subset | cell.place._asdict() | {"level_rank": cell.level_rank}
        for output in spec.outputs:
            yield (
                "breakdowns",
                labels | {"metric": output} | bootstrap.estimate(output, cell.place, len(cell.statistics)),
            )


def _derived_rows(collected: Collected, dataset: CollectedDataset, scores: Scores) -> Rows:
    if not scores.models:
        return
    options = collected.options
    tables: dict[str, Iterable[Row]] = {
        "comparisons": comparisons(scores),
        "robustness": robustness(scores, options.reference_model or scores.models[0]),
        "thresholds": thresholds(scores, options.breaking_share),
        "noises": rankings.noises_by_harm(scores),
        "ranking": rankings.ranking(scores),
        "restoration": controls.restoration(scores),
        "prompt_noise": controls.prompt_noise(scores),
        "floor": controls.floor(scores),
    }
    yield from ((table, row) for table, rows in tables.items() for row in rows)
    yield from rankings.by_size(scores, {m["model"]: m["parameters"] for m in collected.models if m["parameters"]})
    yield from effects(scores, dataset)
