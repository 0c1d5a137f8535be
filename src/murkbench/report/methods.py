"""A methods paragraph for a paper, from what the study did."""

from collections.abc import Iterator

from murkbench.analysis.collected import Block, Collected, CollectedDataset
from murkbench.noises.conditions import BLANK, NONE
from murkbench.report.names import listed, metric_name, percent


def methods(collected: Collected) -> str:
    return " ".join(_sentences(collected))


def _sentences(collected: Collected) -> Iterator[str]:
    used = {cell.place.model for block in collected.blocks for cell in block.cells}
    models = []
    for row in (row for row in collected.models if row["model"] in used):
        revision = f", revision {str(row['revision'])[:16]}" if row["revision"] else ""
        models.append(f"{row['model']} ({row['source']}{revision}, {row['backend']} backend)")
    yield f"We evaluated {listed(models)} with murkbench {collected.versions['murkbench']} (seed {collected.seed})."
    for dataset in collected.datasets:
        yield from _dataset(dataset, [block for block in collected.blocks if block.dataset == dataset.name])
    signatures = {spec.signature: spec for block in collected.blocks for spec in block.metrics}
    yield f"The metrics were {listed([f'{metric_name(spec.name)} ({text})' for text, spec in signatures.items()])}."
    yield f"Intervals are 95% expanded percentile intervals from {collected.options.resamples:,} bootstrap resamples of"
    yield "the items, or Wilson's for proportions. Conditions and models were compared on the same items by two-sided"
    yield "t tests with bootstrap standard errors, with Holm's correction over the levels of each curve. A breaking"
    yield f"point is the first level at which a model has lost {percent(collected.options.breaking_share)} of its clean"
    yield "score; an error rate is first subtracted from 1."
    if unfinished := sum(row["status"] != "done" for row in collected.counts):
        yield f"{unfinished:,} of the {len(collected.counts):,} planned cells were not run."
    if failed := sum(row.get("failed", 0) for row in collected.counts):
        yield f"{failed:,} requests failed and were left out; a comparison uses the items that all its cells have."


def _dataset(dataset: CollectedDataset, blocks: list[Block]) -> Iterator[str]:
    cells = [cell for block in blocks for cell in block.cells]
    levels: dict[str, dict[str, None]] = {}
    for cell in (cell for cell in cells if cell.on_curve):
        levels.setdefault(cell.place.noise, {})[cell.place.level] = None
    noises = [f"{noise} (level{'s' * (len(own) > 1)} {', '.join(own)})" for noise, own in levels.items()]
    degraded = f" and under {listed(noises)}" if noises else ""
    yield f"The {len(dataset.ids):,} items of {dataset.name} were shown clean{degraded}."
    if dataset.factors and any(cell.place.plain and "+" in cell.place.noise for cell in cells):
        yield f"Combinations of {listed(dataset.factor_order)} were applied in that order."
    if any(cell.place.noise == BLANK for cell in cells):
        yield "A uniform grey image gave the score without sight."
    for axis, lead in (("restoration", "Images were also restored by"), ("prompt_noise", "Prompts also had")):
        if names := [name for name in dict.fromkeys(getattr(cell.place, axis) for cell in cells) if name != NONE]:
            yield f"{lead} {listed(names)}."
    if (repeats := max(len(cell.statistics) for cell in cells)) > 1:
        yield f"What is random was repeated with {repeats} seeds and averaged within each item."
    if dataset.resample_by:
        yield f"Items with the same {dataset.resample_by} were resampled together."
    for block in (block for block in blocks if block.prompt_text):
        yield f"The {block.task} prompt {block.prompt} was “{block.prompt_text}” ({block.decoding})."
