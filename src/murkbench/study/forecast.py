"""What a plan will cost, for `murkbench plan` and the start of a run."""

import shutil
from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median

from murkbench.datasets.originals import Originals
from murkbench.images import encode_png, fitted_size
from murkbench.noises.conditions import Condition
from murkbench.study.files import Asking
from murkbench.study.grid import Cell, Dataset, Study
from murkbench.study.plan import Plan

# Few models look at more than this many pixels a side.
LARGE_SIDE = 1500
# A journal line, a prediction line and the statistics.
_BYTES_PER_REQUEST = 700
_SAMPLED_IMAGES = 3
_TYPICAL_BYTES_PER_PIXEL = 2.0


@dataclass(frozen=True)
class ModelForecast:
    requests_total: int
    requests_missing: int
    jobs: int
    reason: str


def model_forecasts(plan: Plan) -> dict[str, ModelForecast]:
    """Requests are counted once, however many cells share them."""
    study, files = plan.study, plan.files
    groups: dict[str, list[Cell]] = {}
    for cell in map(study.cells.__getitem__, plan.selected):
        groups.setdefault(files.group(cell), []).append(cell)
    totals: Counter[str] = Counter()
    distinct: dict[frozenset[Asking], int] = {}
    for cells in groups.values():
        if (sources := frozenset(map(files.asking, cells))) not in distinct:
            distinct[sources] = len({item for cell in cells for item in files.request_items(cell)})
        totals[cells[0].model] += distinct[sources]
    forecasts = {}
    for model in dict.fromkeys(study.cells[index].model for index in plan.selected):
        jobs = [job for job in plan.inference if job.model == model]
        missing = sum(job.requests for job in jobs)
        forecasts[model] = ModelForecast(
            totals[model], missing, len(jobs), _reason(plan, model, totals[model], missing)
        )
    return forecasts


def _reason(plan: Plan, model: str, total: int, missing: int) -> str:
    cells = plan.study.cells
    if not missing:
        rescored = any(cells[index].model == model for job in plan.scoring for index in job.cells)
        return "scoring only" if rescored else "done"
    if missing == total:
        asked_before = plan.files.journal(next(cell for cell in cells if cell.model == model)).parent.exists()
        return "new or unfinished requests" if asked_before else "new or changed model"
    asking = [cells[batch.cell] for job in plan.inference if job.model == model for batch in job.batches]
    noises = dict.fromkeys(plan.study.condition(cell).noise for cell in asking)
    return f"new or unfinished: {', '.join(list(noises)[:4])}{', …' if len(noises) > 4 else ''}"


def disk_bytes(plan: Plan) -> int:
    """From the size of a few images under each condition that will be stored."""
    total = float(_BYTES_PER_REQUEST * sum(job.requests for job in plan.inference))
    pixels: Counter[tuple[str, int]] = Counter()
    for shard in {shard for job in plan.inference for shard in plan.shards_to_store(job)}:
        dataset = plan.study.datasets[shard.dataset]
        resize = dataset.conditions[shard.condition].resize
        sizes = (
            fitted_size(dataset.items[row].width, dataset.items[row].height, resize)
            for row in dataset.rows(shard.shard)
        )
        pixels[shard.dataset, shard.condition] += sum(width * height for width, height in sizes)
    for (name, condition), count in pixels.items():
        dataset = plan.study.datasets[name]
        total += count * _bytes_per_pixel(dataset, dataset.conditions[condition])
    return round(total)


def _bytes_per_pixel(dataset: Dataset, condition: Condition) -> float:
    if condition.costly or dataset.items[0].embedded:
        return _TYPICAL_BYTES_PER_PIXEL
    images = (condition.apply(Originals(None).load(item)) for item in dataset.items[:_SAMPLED_IMAGES])
    return fmean(3 * len(encode_png(image)) / image.size for image in images)


def free_bytes(plan: Plan) -> int:
    root = plan.files.layout.root
    return shutil.disk_usage(next(folder for folder in (root, *root.parents) if folder.exists())).free


def study_warnings(study: Study) -> list[str]:
    warnings = []
    for dataset in study.datasets.values():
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
