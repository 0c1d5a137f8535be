"""Gathers what the tables, figures and report need to know of a finished plan."""

import importlib.metadata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from murkbench.analysis.collected import Block, Collected, CollectedCell, CollectedDataset, CollectedMetric, Place, Row
from murkbench.jobs.counts import count_responses
from murkbench.jobs.examples import Illustrator
from murkbench.noises.conditions import BLANK, CLEAN, describe_params
from murkbench.store.files import read_json
from murkbench.store.parquet import read_columns, read_metadata
from murkbench.study.forecast import study_warnings
from murkbench.study.grid import Cell, Dataset, Study
from murkbench.study.outputs import drawing_versions
from murkbench.study.plan import Plan
from murkbench.tasks import TASKS

_LIBRARIES = ("snakemake", "torch", "transformers", "opencv-python-headless", "albumentations")

# The repeats of each cell of a block.
Repeats = dict[Place, list[Cell]]


def collect(plan: Plan) -> Collected:
    study = plan.study
    warnings = study_warnings(study)
    if unfinished := len(study.cells) - len(plan.reported):
        warnings.append(f"{unfinished:,} of the study's {len(study.cells):,} cells have not run, and are in no table")
    grouped: dict[tuple[str, str, str], Repeats] = {}
    for cell in map(study.cells.__getitem__, plan.reported):
        place = Place(*map(study.labels(cell).__getitem__, Place._fields))
        grouped.setdefault((cell.dataset, cell.task, cell.prompt), {}).setdefault(place, []).append(cell)
    blocks = [_block(plan, cells, warnings) for cells in grouped.values()]
    counts = count_responses(plan, warnings)
    illustrator = Illustrator(plan, blocks, list(grouped.values()), warnings)
    blocks = [replace(block, examples=found) for block, found in zip(blocks, illustrator.examples(), strict=True)]
    datasets = [
        _dataset(study.datasets[name], illustrator.sample(name)) for name in dict.fromkeys(b.dataset for b in blocks)
    ]
    models, strength = list(_models(study)), list(_strength(plan))
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    versions = drawing_versions() | {name: installed[name] for name in _LIBRARIES if name in installed}
    unique = list(dict.fromkeys(warnings))
    return Collected(study.seed, study.analysis, datasets, blocks, models, counts, strength, unique, versions)


def _block(plan: Plan, repeats: Repeats, warnings: list[str]) -> Block:
    study, root = plan.study, plan.files.layout.root
    firsts = [cells[0] for cells in repeats.values()]
    first = next((cell for cell in firsts if cell.prompt_text), firsts[0])
    task, dataset, specs = TASKS[first.task], study.datasets[first.dataset], study.metrics[first.task]
    for spec in specs:
        notes = read_metadata(plan.stored(plan.files.scores(first, spec)))["warnings"]
        warnings += [f"{dataset.name}: {note}" for note in notes]
    cells = []
    for place, same in repeats.items():
        condition = study.condition(same[0])
        files = [
            {spec.name: plan.stored(plan.files.scores(cell, spec)).relative_to(root).as_posix() for spec in specs}
            for cell in same
        ]
        on_curve = place.plain and place.noise not in (CLEAN, BLANK) and not condition.crossed
        cells.append(CollectedCell(place, condition.rank, condition.params, on_curve, files))
    directed = [output for spec in specs for output in spec.outputs if task.metric(spec.name).direction(output)]
    wanted = [study.analysis.lead_metrics.get(task.name), *task.lead_metrics, *directed]
    return Block(
        dataset=dataset.name,
        task=task.name,
        prompt=first.prompt,
        prompt_text=first.prompt_text or "",
        decoding=describe_params(first.decoding.identity) if first.prompt_text else "",
        metrics=[CollectedMetric(spec.name, spec.outputs, task.signature(spec, dataset.cleaning)) for spec in specs],
        lead=next((output for output in wanted if output in directed), None),
        cells=cells,
        examples=[],
        lengths=_lengths(plan, dataset, repeats) if task.free_length else [],
    )


def _lengths(plan: Plan, dataset: Dataset, repeats: Repeats) -> list[tuple[str, list[int]]]:
    texts = [("references", [reference for item in dataset.items for reference in item.references])]
    for place, cells in repeats.items():
        if place == Place(place.model):
            texts.append((place.model, read_columns(plan.stored(plan.files.responses(cells[0])))[0]["text"]))
    return [(name, np.bincount([len(text.split()) for text in each]).tolist()) for name, each in texts]


def _dataset(dataset: Dataset, sample: list[tuple[str, str, str]]) -> CollectedDataset:
    firsts: dict[str | int, int] = {}
    # An item with no value in the column shares nothing.
    clusters = [
        firsts.setdefault(item.extra.get(dataset.resample_by or "") or row, row)
        for row, item in enumerate(dataset.items)
    ]
    return CollectedDataset(
        name=dataset.name,
        ids=[item.id for item in dataset.items],
        resample_by=dataset.resample_by if max(Counter(clusters).values()) > 1 else None,
        clusters=clusters,
        breakdowns=[(name, [item.extra.get(name, "") for item in dataset.items]) for name in dataset.breakdowns],
        factors=list(dataset.design.factors.items()),
        factor_order=dataset.design.factor_order,
        sample=sample,
    )


def _strength(plan: Plan) -> Iterator[Row]:
    for dataset, index in dict.fromkeys(
        (c.dataset, c.condition) for c in map(plan.study.cells.__getitem__, plan.reported)
    ):
        condition = plan.study.datasets[dataset].conditions[index]
        if condition.measured:
            names = {"dataset": dataset, "noise": condition.noise, "level": condition.level}
            details = {"level_rank": condition.rank, "params": condition.params, "restoration": condition.restoration}
            yield names | details | read_json(plan.files.strength(dataset, index))


def _models(study: Study) -> Iterator[Row]:
    for name, model in study.models.items():
        checkpoint, fields = model.checkpoint, model.fields
        stated = model.identity.get("version", fields["revision"])
        yield {
            "model": name,
            "backend": fields["backend"],
            "source": fields["model"],
            "revision": (checkpoint.commit or checkpoint.digest) if checkpoint else stated,
            "key": model.key,
            "parameters": fields["parameters"],
        }
