"""What a run has to do. Only missing files get a job, and only requests that the journal lacks get a model."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from murkbench.errors import located
from murkbench.metrics.resolution import preflight
from murkbench.store.files import write_text
from murkbench.store.journal import read_journal
from murkbench.study.files import Files
from murkbench.study.grid import Study
from murkbench.tasks import TASKS


@dataclass(frozen=True)
class ImageShard:
    dataset: str
    condition: int
    shard: int


@dataclass(frozen=True)
class Batch:
    """The requests of one shard of a cell, without the rows in `skip`, which are answered or asked elsewhere."""

    cell: int
    shard: int
    skip: list[int]


@dataclass
class InferenceJob:
    model: str
    batches: list[Batch] = field(default_factory=list)
    requests: int = 0


@dataclass
class ScoringJob:
    dataset: str
    task: str
    cells: list[int] = field(default_factory=list)


@dataclass
class Plan:
    """Cells are named by their index in the study."""

    study: Study
    selected: list[int]
    # The selected cells, and any others that were finished before.
    reported: list[int] = field(default_factory=list)
    inference: list[InferenceJob] = field(default_factory=list)
    # For each model, the (cell, shard) pairs with no prediction file.
    assembly: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    scoring: list[ScoringJob] = field(default_factory=list)
    # For each dataset, the conditions whose strength has not been measured.
    measuring: dict[str, list[int]] = field(default_factory=dict)
    # A pilot only asks, and leaves the tables alone.
    is_pilot: bool = False
    # The name of the run that froze this plan.
    run: str = ""

    @functools.cached_property
    def files(self) -> Files:
        return Files(self.study)

    @property
    def has_work(self) -> bool:
        return bool(self.assembly or self.scoring or self.measuring)

    @property
    def cells_asking(self) -> list[int]:
        """Cells that will get new responses. Any scores they have are of responses that were deleted."""
        groups = {self.files.group(self.study.cells[b.cell]) for job in self.inference for b in job.batches}
        waiting = dict.fromkeys(cell for shards in self.assembly.values() for cell, _ in shards)
        return [cell for cell in waiting if self.files.group(self.study.cells[cell]) in groups]

    def provisional(self, path: Path) -> Path:
        """Where the scores of a cell with tolerated failures go: with the run, so that they are never reused."""
        return self.files.layout.runs / self.run / path.relative_to(self.files.layout.root)

    def stored(self, path: Path) -> Path:
        """A finished cell's scores."""
        return path if path.exists() else self.provisional(path)

    def shards_to_store(self, job: InferenceJob) -> list[ImageShard]:
        """The degraded shards that a job reads and that don't exist yet."""
        cells = [(self.study.cells[batch.cell], batch.shard) for batch in job.batches]
        wanted = dict.fromkeys(
            ImageShard(cell.dataset, cell.condition, shard)
            for cell, shard in cells
            if self.study.keep_images or self.study.condition(cell).costly
        )
        return [shard for shard in wanted if not self.image_path(shard).exists()]

    def image_path(self, shard: ImageShard) -> Path:
        return self.files.degraded(shard.dataset, shard.condition, shard.shard)

    def freeze(self, path: Path) -> None:
        write_text(path, TypeAdapter(Plan).dump_json(self).decode())

    @staticmethod
    def thaw(path: Path) -> "Plan":
        return TypeAdapter(Plan).validate_json(path.read_bytes())


def make_plan(study: Study, selected: list[int]) -> Plan:
    plan = Plan(study, selected)
    plan_requests(plan)
    asking = set(plan.cells_asking)
    scoring: dict[tuple[str, str], ScoringJob] = {}
    chosen = set(selected)
    for index, cell in enumerate(study.cells):
        scored = all(path.exists() for path in plan.files.all_scores(cell))
        if index in chosen and (not scored or index in asking):
            scoring.setdefault((cell.dataset, cell.task), ScoringJob(cell.dataset, cell.task)).cells.append(index)
        if index in chosen or scored:
            plan.reported.append(index)
    plan.reported = _with_clean_cell(study, plan.reported)
    plan.scoring = list(scoring.values())
    for dataset, condition in dict.fromkeys(
        (c.dataset, c.condition) for c in map(study.cells.__getitem__, plan.reported)
    ):
        if (
            study.datasets[dataset].conditions[condition].measured
            and not plan.files.strength(dataset, condition).exists()
        ):
            plan.measuring.setdefault(dataset, []).append(condition)
    for task in dict.fromkeys(job.task for job in plan.scoring):
        for spec in study.metrics[task]:
            with located(f"metrics.{task}"):
                preflight(TASKS[task].metric(spec.name), spec)
    return plan


def _with_clean_cell(study: Study, indices: list[int]) -> list[int]:
    """A cell is compared with its clean one, which a tolerated failure can leave unfinished."""
    cells = {index: study.cells[index] for index in indices}
    clean = {(c.dataset, c.task, c.prompt, c.model) for c in cells.values() if not (c.condition or c.prompt_noise)}
    return [index for index, c in cells.items() if (c.dataset, c.task, c.prompt, c.model) in clean]


def plan_requests(plan: Plan) -> None:
    """Fills in the plan's inference and assembly."""
    study, files = plan.study, plan.files
    by_group: dict[str, list[int]] = {}
    for index in plan.selected:
        by_group.setdefault(files.group(study.cells[index]), []).append(index)
    open_jobs: dict[str, InferenceJob] = {}
    for indices in by_group.values():
        # One image can be in a group twice: in two datasets, under two ids, or for a model with two names.
        claimed: set[str] | None = None
        for index in indices:
            cell = study.cells[index]
            dataset, items = study.datasets[cell.dataset], files.request_items(cell)
            limit = study.models[cell.model].fields["requests_per_job"]
            for shard in dataset.shards:
                if files.predictions(cell, shard).exists():
                    continue
                plan.assembly.setdefault(cell.model, []).append((index, shard))
                claimed = set(read_journal(files.journal(cell))) if claimed is None else claimed
                skip = []
                for row in dataset.rows(shard):
                    if items[row] in claimed:
                        skip.append(row)
                    claimed.add(items[row])
                if requests := len(dataset.rows(shard)) - len(skip):
                    job = open_jobs.get(cell.model)
                    if job is None or (limit and job.requests + requests > limit):
                        job = open_jobs[cell.model] = InferenceJob(cell.model)
                        plan.inference.append(job)
                    job.batches.append(Batch(index, shard, skip))
                    job.requests += requests
