"""Which checks a study calls for, and on which kind of node."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from murkbench.doctor import machine, models
from murkbench.doctor.findings import Check, Outcome
from murkbench.grouping import group_by
from murkbench.models.backend_settings import EndpointSettings, VllmSettings
from murkbench.models.specs import Model
from murkbench.store.checkpoints import Checkpoint
from murkbench.store.files import read_json
from murkbench.study.cluster import ClusterConfig, Needs
from murkbench.study.grid import hub_checkpoints
from murkbench.study.plan import Plan
from murkbench.study.trials import Trials

_GPU, _JAVA, _VLLM, _WEIGHTS = "driver and CUDA", "Java", "vLLM's start", "weights offline"
_MINUTES_A_STATION = 10
_WRITING_REMEDY = "Choose a folder that you may write to, or free some of your quota."
# For each request group: a journal's folder and file.
_FILES_A_GROUP = 2


@dataclass(frozen=True)
class Station:
    """The checks for the nodes that some of a study's jobs go to."""

    # What each of those jobs asks for, by who asks.
    jobs: dict[str, Needs]
    checks: list[Check]
    minutes: float = _MINUTES_A_STATION

    @property
    def needs(self) -> Needs:
        """Enough for any of the jobs, for a short while."""
        asked = list(self.jobs.values())
        hours = min(self.minutes / 60, *(each.hours for each in asked))
        largest = max(asked, key=lambda each: each.memory_gb)
        return replace(largest, hours=hours)


def disk_checks(results: Path, plan: Plan | None) -> list[Check]:
    return [
        Check("results folder", partial(machine.check_writing, results), _WRITING_REMEDY),
        Check("free space", lambda: machine.check_space(results, Trials().disk_bytes(plan) if plan else 0)),
        Check("free inodes", lambda: machine.check_inodes(results, _files_needed(plan) if plan else 0)),
    ]


def download_checks(plan: Plan) -> list[Check]:
    checkpoints, downloads = hub_checkpoints(plan.cells), read_json(plan.grid.layout.downloads)
    return [Check("downloads", partial(models.check_download_record, checkpoints, downloads))] if checkpoints else []


def general_stations(cluster: ClusterConfig, gpu_partition: str | None) -> list[Station]:
    """With no study. Without a `gpu_partition`, the GPU is looked for where the CPU jobs run."""
    cpu = Needs.least(cluster)
    on_cpu = [Check(_JAVA, partial(machine.check_java, None))]
    on_gpu = [
        Check(_GPU, partial(machine.check_gpu, bool(gpu_partition), True)),
        Check(_VLLM, models.check_vllm_command),
    ]
    if not gpu_partition:
        return [Station({"CPU jobs": cpu}, on_cpu + on_gpu)]
    gpu = replace(cpu, partition=gpu_partition, gres="gpu:1", memory_gb=8)
    return [Station({"CPU jobs": cpu}, on_cpu), Station({"GPU jobs": gpu}, on_gpu)]


def study_stations(plan: Plan, inputs: list[Path], on_nodes: bool, conda: bool) -> list[Station]:
    """`inputs` are files and folders that its jobs read. Without a cluster there is one station."""
    cluster = plan.grid.cluster
    asked = {cell.model.name: cell.model for cell in plan.cells}
    needs = {name: Needs.of(cluster, model.settings) for name, model in asked.items()}
    jobs: list[tuple[str, Needs, Model | None]] = [("CPU jobs", Needs.of(cluster), None)]
    jobs += [(name, needs[name], model) for name, model in asked.items()]
    stations = []
    for own in group_by(jobs, lambda job: _placement(job[1]) if on_nodes else None).values():
        served = [model for _, _, model in own if model]
        scores = any(model is None for _, _, model in own)
        checks = [Check("inputs", partial(machine.check_inputs, inputs))] if on_nodes else []
        checks.append(Check("temporary folder", _check_temporary_folder, "Point TMPDIR at a folder with room."))
        checks += [_java_check(plan, conda)] if scores else []
        checkpoints = [each for model in served for each in model.checkpoints]
        if checkpoints := list(dict.fromkeys(checkpoints + (_other_checkpoints(plan) if scores else []))):
            checks.append(Check(_WEIGHTS, partial(models.check_weights, checkpoints)))
        checks += _model_checks(served, on_nodes, conda)
        starts = [_startup_seconds(alike) for alike in _by_vllm_command(served)]
        stations.append(Station({name: each for name, each, _ in own}, checks, _MINUTES_A_STATION + sum(starts) / 60))
    return stations


def _placement(needs: Needs) -> tuple[str | None, ...]:
    return needs.gres, needs.partition, needs.qos, needs.constraint


def _java_check(plan: Plan, conda: bool) -> Check:
    if conda:
        return Check(_JAVA, partial(Outcome, "ok", "the conda environment `metrics` brings its own"))
    metrics = {id(spec): spec for cell in plan.cells for spec in cell.metrics}
    return Check(_JAVA, partial(machine.check_java, list(metrics.values())), machine.JAVA_REMEDY)


def _other_checkpoints(plan: Plan) -> list[Checkpoint]:
    """Those of metrics and noises."""
    of_models = {each for model in plan.grid.models.values() for each in model.checkpoints}
    return [each for each in hub_checkpoints(plan.cells) if each not in of_models]


def _model_checks(served: list[Model], on_nodes: bool, conda: bool) -> Iterator[Check]:
    on_gpu = [model.settings for model in served if model.settings.gpus and model.fields.get("device") != "cpu"]
    if on_gpu:
        uses_own_torch = not all(isinstance(settings, VllmSettings) for settings in on_gpu)
        yield Check(_GPU, partial(machine.check_gpu, on_nodes, uses_own_torch))
    for alike in _by_vllm_command(served):
        if conda:
            remedy = "`murkbench pilot --sdm conda` starts it."
            yield Check(_VLLM, partial(Outcome, "warning", "not tried in a conda environment", remedy))
        else:
            yield Check(_VLLM, partial(models.check_vllm, alike), f"Read the end of its log. {models.VLLM_REMEDY}")
    for model in served:
        if isinstance(settings := model.settings, EndpointSettings):
            yield Check(f"key of {model.name}", partial(models.check_endpoint, settings), models.KEY_REMEDY)


def _by_vllm_command(served: list[Model]) -> list[list[Model]]:
    on_vllm = (model for model in served if isinstance(model.settings, VllmSettings))
    return list(group_by(on_vllm, lambda model: str(model.fields["command"])).values())


def _startup_seconds(alike: list[Model]) -> float:
    return float(max(model.fields["startup_timeout"] for model in alike))


def _check_temporary_folder() -> Outcome:
    return machine.check_writing(Path(tempfile.gettempdir()))


def _files_needed(plan: Plan) -> int:
    # A cell has a folder for its predictions and one for its scores.
    of_cells = sum(2 + len(cell.metrics) for cell in plan.unscored)
    groups = {batch.cell.group for batch in plan.batches}
    return len(plan.images_to_store(plan.batches)) + len(plan.unassembled) + of_cells + _FILES_A_GROUP * len(groups)
