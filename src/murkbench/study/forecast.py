"""What a plan will cost, for `murkbench plan`, `Study.plan` and the start of a run."""

import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, median

from murkbench.datasets.originals import Originals
from murkbench.grouping import group_by
from murkbench.images import encode_png, fitted_size
from murkbench.noises.conditions import Condition
from murkbench.report.tables import aligned, readable_size
from murkbench.study.changes import what_changed
from murkbench.study.dataset import Dataset
from murkbench.study.grid import Grid
from murkbench.study.plan import Plan, inference_parts

# Few models look at more than this many pixels a side.
LARGE_SIDE = 1500
# A journal line, a prediction line and the statistics.
_BYTES_PER_REQUEST = 700
_SAMPLED_IMAGES = 3
_TYPICAL_BYTES_PER_PIXEL = 2.0


@dataclass(frozen=True)
class ModelForecast:
    """One model's share of a run: its requests, how many jobs will ask the missing ones, and why they are missing."""

    requests_total: int
    requests_missing: int
    jobs: int
    reason: str


@dataclass(frozen=True)
class Forecast:
    """What a run would do.

    Attributes:
        requests_total: The study's requests, each counted once however many cells share it.
        requests_missing: Those that the run would pay for.
        models: The same for each model, by its name.
        cells_total: The cells that are asked for.
        cells_to_score: Those whose scores are missing or stale.
        disk_bytes: About how much the run would store.
        disk_free_bytes: How much is free there.
        warnings: What to read before running.
    """

    requests_total: int
    requests_missing: int
    models: dict[str, ModelForecast]
    cells_total: int
    cells_to_score: int
    disk_bytes: int
    disk_free_bytes: int
    warnings: list[str]


def forecast(plan: Plan) -> Forecast:
    """Refuses a plan that this machine could not score."""
    plan.check_metrics()
    if plan.grid.layout.root.is_dir():
        plan.inventory.save()
    models, needed, free = model_forecasts(plan), disk_bytes(plan), free_bytes(plan)
    warnings = [*study_warnings(plan.grid), *plan.inventory.conflict_notes(plan.cells), *run_warnings(plan)]
    if needed > free:
        warnings.append(
            f"the run needs about {readable_size(needed)} and {readable_size(free)} is free. Set `keep_images: false`."
        )
    total = sum(model.requests_total for model in models.values())
    return Forecast(total, plan.requests_missing, models, len(plan.cells), len(plan.unscored), needed, free, warnings)


def model_forecasts(plan: Plan) -> dict[str, ModelForecast]:
    """Requests are counted once, however many cells share them."""
    totals: Counter[str] = Counter()
    distinct: dict[frozenset[object], int] = {}
    for shards in group_by(plan.shards, lambda shard: shard.cell.group).values():
        sources = frozenset((shard.cell.dataset, shard.cell.wording, shard.number) for shard in shards)
        if sources not in distinct:
            distinct[sources] = len({name for s in shards for name in s.cell.requests[s.rows.start : s.rows.stop]})
        totals[shards[0].cell.model.name] += distinct[sources]
    parts, forecasts = inference_parts(plan.batches), {}
    for model in dict.fromkeys(shard.cell.model.name for shard in plan.shards):
        jobs = parts.get(model, [])
        missing = sum(len(batch.rows) for batches in jobs for batch in batches)
        forecasts[model] = ModelForecast(
            totals[model], missing, len(jobs), _reason(plan, model, totals[model], missing)
        )
    return forecasts


def requests_table(models: Mapping[str, ModelForecast]) -> str:
    rows = [["model", "state", "requests", "cached", "missing", "jobs"]]
    for name, model in models.items():
        total, missing = model.requests_total, model.requests_missing
        rows.append([name, model.reason, *(f"{count:,}" for count in (total, total - missing, missing, model.jobs))])
    return aligned(rows, text_columns=2)


def _reason(plan: Plan, model: str, total: int, missing: int) -> str:
    if not missing:
        return "scoring only" if any(cell.model.name == model for cell in plan.unscored) else "done"
    if missing == total:
        cell = next(batch.shard.cell for batch in plan.batches if batch.shard.cell.model.name == model)
        if change := what_changed(plan.grid.layout, cell, {each.key for each in plan.grid.models.values()}):
            return f"changed: {change}"
        return "new or unfinished requests" if plan.inventory.has(f"journal/{cell.model.key}") else "new model"
    asking = (batch.shard.cell for batch in plan.batches)
    noises = list(dict.fromkeys(cell.condition.noise for cell in asking if cell.model.name == model))
    return f"new or unfinished: {', '.join(noises[:4])}{', …' if len(noises) > 4 else ''}"


def disk_bytes(plan: Plan) -> int:
    """From the size of a few images under each condition that will be stored."""
    total = float(_BYTES_PER_REQUEST * plan.requests_missing)
    for shards in group_by(plan.images_to_store(plan.batches), lambda s: (s.dataset, s.condition.key)).values():
        dataset, condition = plan.grid.datasets[shards[0].dataset], shards[0].condition
        sizes = (fitted_size(item.width, item.height, condition.resize) for shard in shards for item in shard.items)
        total += sum(width * height for width, height in sizes) * _bytes_per_pixel(dataset, condition)
    return round(total)


def _bytes_per_pixel(dataset: Dataset, condition: Condition) -> float:
    if condition.costly or dataset.items[0].embedded:
        return _TYPICAL_BYTES_PER_PIXEL
    images = (condition.apply(Originals(None).load(item)) for item in dataset.items[:_SAMPLED_IMAGES])
    return fmean(3 * len(encode_png(image)) / image.size for image in images)


def free_bytes(plan: Plan) -> int:
    root = plan.grid.layout.root
    return shutil.disk_usage(next(folder for folder in (root, *root.parents) if folder.exists())).free


def run_warnings(plan: Plan) -> list[str]:
    """What to say before requests are sent. Unlike a study's warnings, these say nothing of its numbers."""
    asked = dict.fromkeys(batch.shard.cell.model.name for batch in plan.batches)
    warnings = [f"{name}: {each}" for name in asked for each in plan.grid.models[name].settings.warnings()]
    damaged = {name: count for cell in plan.cells for name, count in plan.inventory.audit(cell).damaged.items()}
    return warnings + [
        f"{plan.grid.layout.root / name} has {count:,} damaged line(s). An answer that no prediction shard has either "
        "is asked again. Put back a copy of the file, or delete those lines."
        for name, count in damaged.items()
    ]


def study_warnings(grid: Grid) -> list[str]:
    warnings = []
    for dataset in grid.datasets.values():
        warnings += [f"{dataset.name}: {note}" for note in dataset.notes]
        sides = [dataset.conditions[0].resize or max(item.width, item.height) for item in dataset.items]
        large = [side for side in sides if side > LARGE_SIDE]
        fading = dict.fromkeys(c.noise for c in dataset.conditions if any(step.pixel_sized for step in c.steps))
        if large and fading:
            warnings.append(
                f"{dataset.name}: {len(large):,} of {len(sides):,} images are large (about {median(large):,.0f} px). "
                f"A model that shrinks them also shrinks away {', '.join(fading)}, which looks like robustness. "
                "Set `resize`, or a page's `dpi`, to about the size that the models see."
            )
    return warnings
