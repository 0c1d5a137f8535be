"""`murkbench run` hands over to Snakemake, and the workflow calls back into `Launch`."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from murkbench.cli.common import WORKFLOW, Commands, add_command, add_study_options, find_config, warn
from murkbench.cli.plan import requests_table
from murkbench.errors import MurkbenchError
from murkbench.report.summary import summarise
from murkbench.report.tables import read_csv
from murkbench.study.build import load_study
from murkbench.study.config import load_config
from murkbench.study.forecast import model_forecasts, study_warnings
from murkbench.study.outputs import curves, table_paths
from murkbench.study.plan import Plan, make_plan
from murkbench.study.run import Run
from murkbench.study.selection import selected_cells

# From `murkbench run` to the workflow, and from the workflow to jobs that parse it again.
_OPTIONS_VARIABLE = "MURKBENCH_OPTIONS"
_PLAN_VARIABLE = "MURKBENCH_PLAN"

_SNAKEMAKE_CHATTER = (
    *("Select jobs", "Execute ", "Touching output", "Finished jobid", "Assuming unrestricted", "Using shell"),
    *("Rules claiming", "Conda environments: ignored", "Building DAG"),
)


def add_commands(commands: Commands) -> None:
    usage = "murkbench run [CONFIG] [--only AXIS=NAME,…] [--update-lock] [snakemake options]"
    parser = add_command(commands, "run", run, usage)
    add_study_options(parser)
    parser.set_defaults(passed_on=[])


def run(arguments: argparse.Namespace) -> None:
    """Run what is missing of a study: CONFIG, else ./config.yaml, else the demo."""
    options: list[str] = arguments.passed_on
    config, base = find_config(_take_config(options))
    load_config(config)
    os.environ[_OPTIONS_VARIABLE] = json.dumps(
        {"config": str(config), "only": ",".join(arguments.only), "update_lock": arguments.update_lock}
    )
    places = ["--snakefile", str(WORKFLOW / "Snakefile"), "--directory", str(base)]
    if "--workflow-profile" not in options:
        places += ["--workflow-profile", str(WORKFLOW / "profiles" / "default")]
    # Replacing this process leaves no go-between that a signal could miss.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *places, *options])


def _take_config(options: list[str]) -> str | None:
    for index, option in enumerate(options):
        follows_file_option = index and options[index - 1].endswith(("profile", "configfile"))
        is_yaml = option.endswith((".yaml", ".yml")) and not follows_file_option
        if not option.startswith("-") and (is_yaml or (index == 0 and option != "degraded_sets")):
            return options.pop(index)
    return None


class Launch:
    """A run as the workflow sees it. Only the main Snakemake plans; its jobs read what it froze."""

    def __init__(self, workflow: Any) -> None:
        with _plain_errors():
            if workflow.is_main_process:
                self._plan(workflow)
                if not workflow.output_settings.verbose:
                    logging.getLogger("snakemake.logging").addFilter(_is_news)
            else:
                frozen = Path(os.environ[_PLAN_VARIABLE])
                self.run = Run(Plan.thaw(frozen), frozen)
            if "{" in self.path(self.run.layout.root):
                raise MurkbenchError(f"Snakemake can't work in {self.run.layout.root}: its path holds a brace")

    def _plan(self, workflow: Any) -> None:
        options = json.loads(os.environ.get(_OPTIONS_VARIABLE, "{}"))
        given = [str(path) for path in workflow.overwrite_configfiles or []]
        if workflow.config_settings.config or len(given) > (0 if options else 1):
            raise MurkbenchError("a study is one file, and --config can't change it. Edit the file, or use --only.")
        config, base = find_config(given[0] if given else None)
        if options:
            config, base = Path(options["config"]), Path.cwd()
        study, self._resolver = load_study(config, base, options.get("update_lock", False))
        self.run = Run(make_plan(study, selected_cells(study, options.get("only", ""))))
        os.environ[_PLAN_VARIABLE] = str(self.run.plan_file)

    def path(self, path: Path) -> str:
        """Relative where it can be, so that `snakemake results/tables/scores.csv` names a target."""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def paths(self, paths: list[Path]) -> list[str]:
        return [self.path(path) for path in paths]

    def start(self) -> None:
        with _plain_errors():
            self.run.start(self._resolver)
        print(requests_table(model_forecasts(self.run.plan)), flush=True)
        if self.run.plan.inference:
            warn(study_warnings(self.run.plan.study))

    def succeed(self) -> None:
        plan, layout = self.run.plan, self.run.layout
        tables = table_paths(layout)
        if tables["scores"].exists():
            headline = {(figure.task, figure.metric) for figure in curves(plan.files, plan.reported)}
            print(f"\n{summarise(read_csv(tables['scores']), headline)}\n", flush=True)
            warn(tables["warnings"].read_text("utf-8").splitlines())
            print(f"Scores   {tables['scores']}\nFigures  {layout.figures}", flush=True)
        self.run.finish()

    def fail(self) -> None:
        self.run.finish()
        print(
            "\nThe run did not finish; the cause is on an `error:` line above. Every response so far is kept, "
            f"and the same command goes on from there. Logs: {self.run.folder}",
            file=sys.stderr,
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
