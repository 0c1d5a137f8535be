"""The tables, from stored statistics."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from murkbench.analysis.intervals import estimate
from murkbench.analysis.strength import psnr
from murkbench.report import tables
from murkbench.report.tables import Row
from murkbench.store.files import read_json, write_text
from murkbench.store.parquet import read_columns
from murkbench.study.forecast import study_warnings
from murkbench.study.grid import Cell, Study
from murkbench.study.outputs import table_paths
from murkbench.study.plan import Plan
from murkbench.tasks import TASKS


def tabulate(plan: Plan, target: str, threads: int) -> None:
    """Write results/tables."""
    study, paths = plan.study, table_paths(plan.files.layout)
    reported = [study.cells[index] for index in plan.reported]
    warnings = study_warnings(study)
    if unfinished := len(study.cells) - len(reported):
        warnings.append(f"{unfinished:,} of the study's {len(study.cells):,} cells have not run, and are in no table")
    scores = [row for cell in reported for row in _score_rows(plan, cell, warnings)]
    tables.write_csv(paths["cells"], tables.CELL_COLUMNS, list(_cell_rows(plan, warnings)))
    tables.write_csv(paths["strength"], tables.STRENGTH_COLUMNS, _strength_rows(plan, reported))
    tables.write_csv(paths["models"], tables.MODEL_COLUMNS, _model_rows(study))
    write_text(paths["warnings"], "".join(f"{warning}\n" for warning in dict.fromkeys(warnings)))
    tables.write_csv(paths["scores"], tables.SCORE_COLUMNS, scores)


def _read(plan: Plan, path: Path) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    return read_columns(path if path.exists() else plan.provisional(path))


def _score_rows(plan: Plan, cell: Cell, warnings: list[str]) -> Iterator[Row]:
    study, task = plan.study, TASKS[cell.task]
    condition, cleaning = study.condition(cell), study.datasets[cell.dataset].cleaning
    axes = {
        "level_rank": condition.rank,
        "params": condition.params,
        "restoration": "none",
        "prompt_noise": "none",
    }
    for spec in study.metrics[cell.task]:
        metric = task.metric(spec.name)
        columns, metadata = _read(plan, plan.files.scores(cell, spec))
        warnings += [f"{cell.dataset}: {warning}" for warning in metadata["warnings"]]
        estimates = estimate(metric, np.column_stack([columns[name] for name in metric.columns]), study.seed)
        failed = len(study.datasets[cell.dataset].items) - len(columns["id"])
        signature = task.signature(spec, cleaning) + (f"|failed:{failed}" if failed else "")
        for output in spec.outputs:
            details = {"metric": output, "n": len(columns["id"]), "signature": signature}
            yield study.labels(cell) | details | asdict(estimates[output]) | axes


def _cell_rows(plan: Plan, warnings: list[str]) -> Iterator[Row]:
    study, reported = plan.study, set(plan.reported)
    first_seen: dict[tuple[str, int], tuple[str, dict[str, str]]] = {}
    totals: dict[tuple[str, str], Counter[str]] = {}
    for index, cell in enumerate(study.cells):
        labels = study.labels(cell)
        if index not in reported:
            yield labels | {"status": "not run"}
            continue
        responses, _ = _read(plan, plan.files.responses(cell))
        pixels = dict(zip(responses["id"], responses["pixels"], strict=True))
        model, theirs = first_seen.setdefault((cell.dataset, cell.condition), (cell.model, pixels))
        if changed := sum(digest != theirs.get(item, digest) for item, digest in pixels.items()):
            warnings.append(
                f"PIXELS DIFFER: under {labels['noise']} {labels['level']}, {changed} of {cell.dataset}'s images were "
                f"not the same for {cell.model} as for {model}. They were made again with another library, "
                "processor or unseeded randomness, so these cells are not a paired comparison."
            )
        counts = {
            "n": len(responses["id"]),
            "empty": sum(not text.strip() for text in responses["text"]),
            "cut_off": sum(responses["cut_off"]),
        }
        counts["failed"] = len(study.datasets[cell.dataset].items) - counts["n"]
        totals.setdefault((cell.dataset, cell.model), Counter()).update(counts)
        yield labels | {"status": "done", **counts, "skipped": study.datasets[cell.dataset].skipped}
    for (dataset, model), total in totals.items():
        if total["empty"] or total["cut_off"]:
            warnings.append(
                f"{dataset}: of {model}'s {total['n']:,} responses, {total['empty']:,} are empty and "
                f"{total['cut_off']:,} were cut off at `max_tokens` (see cells.csv)"
            )
        if total["failed"]:
            warnings.append(
                f"{dataset}: {total['failed']:,} of {model}'s requests failed, as `tolerate_failures` allows. "
                "They are in no score (see cells.csv), and the next run asks for them again."
            )


def _strength_rows(plan: Plan, reported: list[Cell]) -> Iterator[Row]:
    for dataset, index in dict.fromkeys((cell.dataset, cell.condition) for cell in reported):
        condition = plan.study.datasets[dataset].conditions[index]
        if condition.steps:
            measured = read_json(plan.files.strength(dataset, index))
            error = measured.pop("squared_error", None)
            names = {"dataset": dataset, "noise": condition.noise, "level": condition.level}
            yield (
                names
                | measured
                | {
                    "level_rank": condition.rank,
                    "params": condition.params,
                    "psnr": None if error is None else psnr(error),
                }
            )


def _model_rows(study: Study) -> Iterator[Row]:
    for name, model in study.models.items():
        checkpoint, fields = model.checkpoint, model.fields
        revision = (
            (checkpoint.commit or checkpoint.digest)
            if checkpoint
            else model.identity.get("version", fields["revision"])
        )
        yield {
            "model": name,
            "backend": fields["backend"],
            "source": fields["model"],
            "revision": revision,
            "key": model.key,
        }
