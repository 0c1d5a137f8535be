"""The tables and figures, whose names are fixed, and the stamp that says which study they show."""

from dataclasses import dataclass
from pathlib import Path

from murkbench.store.keys import key_of
from murkbench.store.layout import Layout, slug
from murkbench.study.files import Files
from murkbench.tasks import TASKS

# Raise it when the same scores would give other tables or figures.
REPORT_VERSION = 1


@dataclass(frozen=True)
class Curves:
    dataset: str
    task: str
    prompt: str
    metric: str

    def paths(self, layout: Layout) -> list[Path]:
        name = "-".join(map(slug, (self.task, self.prompt, self.metric)))
        return [layout.figures / slug(self.dataset) / f"{name}.{suffix}" for suffix in ("png", "pdf")]


def table_paths(layout: Layout) -> dict[str, Path]:
    tables = {name: layout.tables / f"{name}.csv" for name in ("scores", "cells", "strength", "models")}
    return tables | {"warnings": layout.tables / "warnings.txt"}


def curves(files: Files, reported: list[int]) -> list[Curves]:
    study, figures = files.study, []
    for dataset, task, prompt in dict.fromkeys(
        (c.dataset, c.task, c.prompt) for c in map(study.cells.__getitem__, reported)
    ):
        for spec in study.metrics[task]:
            headline = [output for output in spec.outputs if output in TASKS[task].metric(spec.name).headline]
            figures += [Curves(dataset, task, prompt, metric) for metric in headline or spec.outputs]
    return figures


def stamp(files: Files, reported: list[int]) -> Path:
    """Named by all that the tables and figures show."""
    study = files.study
    cells = [
        (
            study.labels(cell),
            study.condition(cell).rank,
            study.condition(cell).params,
            [p.name for p in files.all_scores(cell)],
        )
        for cell in study.cells
    ]
    metrics = {task: [(spec.outputs, spec.signature) for spec in specs] for task, specs in study.metrics.items()}
    datasets = [(dataset.skipped, dataset.notes) for dataset in study.datasets.values()]
    models = [model.fields["model"] for model in study.models.values()]
    return files.layout.stamps / key_of(REPORT_VERSION, study.seed, cells, reported, metrics, datasets, models)
