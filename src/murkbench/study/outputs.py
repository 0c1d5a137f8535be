"""The tables and figures, whose names are fixed, and the stamp that says which study they show."""

import importlib.metadata
from pathlib import Path

from murkbench import __version__
from murkbench.store.files import read_json, write_json
from murkbench.store.keys import key_of
from murkbench.store.layout import Layout
from murkbench.study.files import Files

# Raise it when the same scores would give other tables or figures.
REPORT_VERSION = 2
_DRAWING_LIBRARIES = ("numpy", "scipy", "matplotlib", "pillow")


def table_paths(layout: Layout) -> dict[str, Path]:
    """The tables that every study has."""
    tables = {name: layout.table(name) for name in ("scores", "cells", "strength", "models")}
    return tables | {"warnings": layout.tables / "warnings.txt", "collected": layout.collected}


def drawing_versions() -> dict[str, str]:
    """What has to be the same for the same bytes."""
    versions = {name: importlib.metadata.version(name) for name in _DRAWING_LIBRARIES}
    return {"murkbench": __version__, "report": str(REPORT_VERSION), **versions}


def record_drawn(layout: Layout) -> None:
    """Which files there are depends on the scores, so Snakemake can't know of them."""
    write_json(layout.drawn, {"files": [path.relative_to(layout.root).as_posix() for path in layout.outputs()]})


def drawn_file_is_missing(layout: Layout) -> bool:
    return not all((layout.root / name).exists() for name in read_json(layout.drawn).get("files", []))


def stamp(files: Files, reported: list[int]) -> Path:
    """Named by all that the tables and figures show."""
    study = files.study
    cells = [
        (
            study.labels(cell),
            (study.condition(cell).rank, study.condition(cell).params, study.condition(cell).crossed),
            [path.name for path in files.all_scores(cell)],
        )
        for cell in study.cells
    ]
    metrics = {task: [(spec.outputs, spec.signature) for spec in specs] for task, specs in study.metrics.items()}
    datasets = [
        (
            (dataset.skipped, dataset.notes, list(dataset.design.factors.items()), dataset.design.factor_order),
            [(column, [item.extra.get(column or "") for item in dataset.items]) for column in columns],
            [(item.text, item.question) for item in dataset.items],
        )
        for dataset in study.datasets.values()
        for columns in [[dataset.resample_by, *dataset.breakdowns]]
    ]
    models = [(name, model.fields["model"], model.fields["parameters"]) for name, model in study.models.items()]
    shown = cells, reported, metrics, datasets, models, study.analysis.model_dump()
    return files.layout.stamps / key_of(REPORT_VERSION, study.seed, *shown)
