"""One run of a plan: its hold on the results folder, and the files that stand for its jobs."""

import functools
import shutil
import time
import uuid
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.models.specs import ModelSettings
from murkbench.store.leases import Lease
from murkbench.store.resolver import Resolver
from murkbench.study import outputs
from murkbench.study.cluster import queued_jobs
from murkbench.study.plan import ImageShard, Plan
from murkbench.tasks import TASKS

_RUNS_KEPT = 5
# Marks a run whose jobs go to a scheduler.
_SUBMITS = "submits"


class Run:
    """The inputs it gives a job are only those that don't exist yet, so no file's age can cause work."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.layout = plan, plan.files.layout
        plan.run = plan.run or f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        self.plan_file = self.layout.plan(plan.run)
        self.folder = self.plan_file.parent
        self.stamp = outputs.stamp(plan.files, plan.reported)
        self._was_stamped = self.stamp.exists()
        self._lease: Lease | None = None
        stale = plan.has_work or not self._was_stamped or outputs.drawn_file_is_missing(self.layout)
        self.outdates_tables = stale and not plan.is_pilot

    def start(self, resolver: Resolver, submits: bool = False) -> None:
        """Take the results folder. Nothing is written before this, so a dry run leaves no trace."""
        self._lease = Lease(self.layout.leases, "run", conflicts=lambda _: True)
        try:
            self._take_over(self._lease)
        except MurkbenchError:
            self._lease.release()
            raise
        resolver.save()
        if self.outdates_tables:
            self.layout.retire_outputs()
            for other in set(self.layout.stamps.glob("*")) - {self.stamp}:
                other.unlink()
        for cell in self.plan.cells_asking:
            for path in self.plan.files.all_scores(self.plan.study.cells[cell]):
                path.unlink(missing_ok=True)
        self.plan.freeze(self.plan_file)
        if submits:
            (self.folder / _SUBMITS).touch()

    def _take_over(self, lease: Lease) -> None:
        earlier = sorted(self.layout.runs.glob(f"{'[0-9]' * 8}-{'[0-9]' * 6}-??????/"))
        for folder in earlier:
            if (folder / _SUBMITS).exists() and (jobs := queued_jobs(folder.name)):
                raise MurkbenchError(
                    f"SLURM still has jobs of an earlier run here: {', '.join(jobs)}. Their answers are kept, "
                    "so wait for them or `scancel` them, and run again."
                )
            # Any other job that has yet to start finds its plan gone, and does nothing.
            for name in (self.plan_file.name, _SUBMITS):
                (folder / name).unlink(missing_ok=True)
        lease.check()
        if self.stamp.exists() != self._was_stamped:
            raise MurkbenchError("another run changed the results while this one was being planned. Run again.")
        for folder in earlier[: 1 - _RUNS_KEPT]:
            shutil.rmtree(folder, ignore_errors=True)

    def finish(self) -> None:
        if self._lease:
            self._lease.release()

    def targets(self) -> list[Path]:
        """Receipts and the stamp are named too, as Snakemake skips a missing file that only an existing one needs."""
        if self.plan.is_pilot:
            return [self._receipt("infer", index) for index in range(len(self.plan.inference))]
        return [*self.receipts(), self.stamp, *self.tables(), self.layout.report]

    def receipts(self) -> list[Path]:
        """Jobs that write many files have a receipt as their output, as Snakemake deletes a failed job's outputs."""
        stages = {"assemble": self.plan.assembly, "score": self.plan.scoring, "measure": self.plan.measuring}
        return [self._receipt(stage, index) for stage, jobs in stages.items() for index in range(len(jobs))]

    def tables(self) -> list[Path]:
        return list(outputs.table_paths(self.layout).values())

    def table_inputs(self) -> list[Path]:
        """The report's examples need the images."""
        shown = dict.fromkeys(self.plan.study.cells[index].dataset for index in self.plan.reported)
        packs = [pack for name in shown for pack in self.missing_pack(name)] if self.outdates_tables else []
        return [*self.receipts(), *packs]

    @functools.cached_property
    def missing_image_shards(self) -> dict[Path, ImageShard]:
        """Every shard of the selected conditions that isn't stored, whether or not a request needs it."""
        study = self.plan.study
        conditions = dict.fromkeys((c.dataset, c.condition) for c in map(study.cells.__getitem__, self.plan.selected))
        shards = (ImageShard(*each, shard) for each in conditions for shard in study.datasets[each[0]].shards)
        return {path: shard for shard in shards if not (path := self.plan.image_path(shard)).exists()}

    def missing_pack(self, dataset: str) -> list[Path]:
        return [pack] if (pack := self._packs[dataset]) and not pack.exists() else []

    @functools.cached_property
    def _packs(self) -> dict[str, Path | None]:
        return {name: self.plan.files.pack(name) for name in self.plan.study.datasets}

    def inference_inputs(self, index: int) -> list[Path]:
        job = self.plan.inference[index]
        datasets = dict.fromkeys(self.plan.study.cells[batch.cell].dataset for batch in job.batches)
        packs = [pack for dataset in datasets for pack in self.missing_pack(dataset)]
        return [*packs, *map(self.plan.image_path, self.plan.shards_to_store(job))]

    def model_settings(self, index: int) -> ModelSettings:
        return self.plan.study.models[self.plan.inference[index].model].settings

    def assembly_inputs(self, index: int) -> list[Path]:
        models = self.plan.study.models
        key = models[list(self.plan.assembly)[index]].key
        return [self._receipt("infer", n) for n, job in enumerate(self.plan.inference) if models[job.model].key == key]

    def scoring_inputs(self, index: int) -> list[Path]:
        job, study = self.plan.scoring[index], self.plan.study
        models = {study.cells[cell].model for cell in job.cells}
        shards = [self._receipt("assemble", n) for n, model in enumerate(self.plan.assembly) if model in models]
        sees_images = any(TASKS[job.task].metric(spec.name).needs_images for spec in study.metrics[job.task])
        return [*shards, *(self.missing_pack(job.dataset) if sees_images else [])]

    def measuring_inputs(self, index: int) -> list[Path]:
        """A costly condition is read from its first shard, if this run stores that, and not made twice."""
        name, conditions = list(self.plan.measuring.items())[index]
        stored = {shard for job in self.plan.inference for shard in self.plan.shards_to_store(job)}
        costly = (ImageShard(name, n, 0) for n in conditions if self.plan.study.datasets[name].conditions[n].costly)
        return [
            *self.missing_pack(name),
            *(self.plan.image_path(shard) for shard in costly if shard in stored),
        ]

    def _receipt(self, stage: str, index: int) -> Path:
        return self.folder / stage / f"{index}.done"
