"""`murkbench plan`."""

import argparse
import json
from collections.abc import Mapping
from dataclasses import asdict

from murkbench.cli.common import (
    Commands,
    add_command,
    add_study_options,
    find_config,
    readable_size,
    use_environments,
    warn,
)
from murkbench.report.tables import aligned
from murkbench.study.build import load_study
from murkbench.study.forecast import ModelForecast, disk_bytes, free_bytes, model_forecasts, study_warnings
from murkbench.study.plan import make_plan
from murkbench.study.selection import selected_cells


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "plan", show_plan)
    parser.add_argument("config", nargs="?", metavar="CONFIG")
    parser.add_argument("--json", action="store_true")
    add_study_options(parser, environments=True)


def show_plan(arguments: argparse.Namespace) -> None:
    """Show what a run would do, and why."""
    use_environments(arguments.sdm == "conda")
    study, resolver = load_study(*find_config(arguments.config), arguments.update_lock)
    plan = make_plan(study, selected_cells(study, ",".join(arguments.only)))
    if plan.files.layout.root.is_dir():
        resolver.manifest.save()
    models, needed, free = model_forecasts(plan), disk_bytes(plan), free_bytes(plan)
    warnings = study_warnings(study)
    if needed > free:
        warnings.append(
            f"the run needs about {readable_size(needed)} and {readable_size(free)} is free. Set `keep_images: false`."
        )
    to_score = sum(len(job.cells) for job in plan.scoring)
    if arguments.json:
        summary = {
            "requests_total": sum(model.requests_total for model in models.values()),
            "requests_missing": sum(model.requests_missing for model in models.values()),
            "models": {name: asdict(model) for name, model in models.items()},
            "cells_total": len(plan.selected),
            "cells_to_score": to_score,
            "disk_bytes": needed,
            "disk_free_bytes": free,
            "warnings": warnings,
        }
        print(json.dumps(summary, indent=2))
        return
    for dataset in study.datasets.values():
        print(f"{dataset.name}: {len(dataset.items):,} items × {len(dataset.conditions)} conditions")
    print(f"\n{requests_table(models)}\n")
    print(f"Cells to score: {to_score:,} of {len(plan.selected):,}")
    print(f"Disk needed:    about {readable_size(needed)} in {study.results} ({readable_size(free)} free)", flush=True)
    warn(warnings)


def requests_table(models: Mapping[str, ModelForecast]) -> str:
    rows = [
        [
            name,
            m.reason,
            *(f"{n:,}" for n in (m.requests_total, m.requests_total - m.requests_missing, m.requests_missing, m.jobs)),
        ]
        for name, m in models.items()
    ]
    return aligned([["model", "state", "requests", "cached", "missing", "jobs"], *rows], text_columns=2)
