"""A run as the Snakefile sees it. This is the one module that knows Snakemake's objects."""

import json
import logging
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from murkbench.cli.common import PACKAGE, WORKFLOW, find_config, use_environments, warn
from murkbench.cli.launcher import OPTIONS_VARIABLE
from murkbench.cli.plan import requests_table
from murkbench.errors import MurkbenchError
from murkbench.models.specs import ModelSettings
from murkbench.report.summary import summarise
from murkbench.report.tables import read_csv
from murkbench.study.build import load_study
from murkbench.study.forecast import model_forecasts, study_warnings
from murkbench.study.outputs import table_paths
from murkbench.study.pilot import pilot_plan, pilot_report
from murkbench.study.plan import Plan, make_plan
from murkbench.study.run import Run
from murkbench.study.selection import selected_cells
from murkbench.tasks import TASKS

# Tells jobs that parse the workflow again, as SLURM's do, where the frozen plan is.
_PLAN_VARIABLE = "MURKBENCH_PLAN"
_SNAKEMAKE_CHATTER = (
    *("Select jobs", "Execute ", "Touching output", "Finished jobid", "Assuming unrestricted", "Using shell"),
    *("Rules claiming", "Conda environments: ignored", "Building DAG"),
)


class Launch:
    """Only the main Snakemake reads the config and plans. Its jobs read what it froze."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        with _plain_errors():
            if workflow.is_main_process:
                self._plan()
                if not workflow.output_settings.verbose:
                    logging.getLogger("snakemake.logging").addFilter(_is_news)
            else:
                self.run = Run(Plan.thaw(Path(os.environ[_PLAN_VARIABLE])))
            if "{" in self.path(self.run.layout.root):
                raise MurkbenchError(f"Snakemake can't work in {self.run.layout.root}: its path holds a brace")

    def _plan(self) -> None:
        options = json.loads(os.environ.get(OPTIONS_VARIABLE, "{}"))
        given = [str(path) for path in self._workflow.overwrite_configfiles or []]
        if self._workflow.config_settings.config or len(given) > (0 if options else 1):
            raise MurkbenchError("a study is one file, and --config can't change it. Edit the file, or use --only.")
        config, base = (
            (Path(options["config"]), Path(options["base"])) if options else find_config(given[0] if given else None)
        )
        use_environments(self._conda)
        study, self._resolver = load_study(config, base, options.get("update_lock", False))
        self._selected = selected_cells(study, options.get("only", ""))
        self._study, plan = study, make_plan(study, self._selected)
        self.run = Run(pilot_plan(plan, options["pilot"]) if options.get("pilot") else plan)
        os.environ[_PLAN_VARIABLE] = str(self.run.plan_file)

    def path(self, path: Path) -> str:
        """Relative where it can be, so that `snakemake results/tables/scores.csv` names a target."""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def paths(self, paths: list[Path]) -> list[str]:
        return [self.path(path) for path in paths]

    def nudge(self) -> list[str]:
        """A file just newer than outdated tables. Asked for by name, they would otherwise count as done."""
        times = [path.stat().st_mtime for path in self.run.tables() if path.exists()]
        if not (times and self.run.outdates_tables and self._workflow.is_main_process):
            return []
        self._nudge = tempfile.NamedTemporaryFile(prefix="murkbench-outdated-")  # noqa: SIM115 (lives as the run does)
        os.utime(self._nudge.name, (max(times) + 0.01,) * 2)
        return [self._nudge.name]

    def command(self, script: str) -> str:
        """A conda environment has the dependencies, and gets this very murkbench through a link."""
        python = ["env", f"PYTHONPATH={self.run.folder / 'library'}", "python"] if self._conda else [sys.executable]
        # -P keeps a script from standing in for a package of the same name.
        return shlex.join(
            [*python, "-P", str(WORKFLOW / "workflow" / "scripts" / f"{script}.py"), str(self.run.plan_file)]
        )

    def threads(self, model: ModelSettings | None, locally: int) -> int:
        """Locally, a model that runs here takes every core, so that two never share a GPU."""
        if self._workflow.non_local_exec or self._workflow.remote_exec:
            return (model or self.run.plan.study.cluster).cpus
        cores: int = self._workflow.cores
        if model is None:
            return locally
        return cores if model.computes_here else max(1, min(cores // 2, locally))

    def start(self) -> None:
        with _plain_errors():
            self.run.start(self._resolver, submits=self._workflow.non_local_exec)
            if self._conda:
                (self.run.folder / "library").mkdir()
                (self.run.folder / "library" / PACKAGE.name).symlink_to(PACKAGE)
        print(requests_table(model_forecasts(self.run.plan)), flush=True)
        if self.run.plan.inference:
            warn(study_warnings(self._study))

    def succeed(self) -> None:
        plan, layout = self.run.plan, self.run.layout
        tables = table_paths(layout)
        if plan.is_pilot:
            print(f"\n{pilot_report(plan, make_plan(self._study, self._selected))}", flush=True)
        elif tables["scores"].exists():
            headline = {
                (task, output)
                for task, specs in plan.study.metrics.items()
                for spec in specs
                for output in TASKS[task].metric(spec.name).shown(spec.outputs)
            }
            print(f"\n{summarise(read_csv(tables['scores']), headline)}\n", flush=True)
            warn(tables["warnings"].read_text("utf-8").splitlines())
            print(f"Report   {layout.report}\nScores   {tables['scores']}\nFigures  {layout.figures}", flush=True)
        self.run.finish()

    def fail(self) -> None:
        self.run.finish()
        for message in dict.fromkeys(path.read_text("utf-8") for path in sorted(self.run.folder.glob("errors/*.txt"))):
            print(f"\nerror: {message}", file=sys.stderr)
        print(
            "\nThe run did not finish. Every response so far is kept, and the same command goes on from there.\n"
            f"Logs: {self.run.folder}\n",
            file=sys.stderr,
            flush=True,
        )


def _is_news(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(_SNAKEMAKE_CHATTER)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (MurkbenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        # Snakemake would answer any exception, SystemExit too, with a traceback.
        os._exit(2)
