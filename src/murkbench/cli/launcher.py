"""`murkbench run` and `murkbench pilot`, which hand over to Snakemake."""

import argparse
import json
import os
import sys
from pathlib import Path

from murkbench.cli.common import WORKFLOW, Commands, add_command, add_study_options, find_config
from murkbench.study.config import load_config

OPTIONS_VARIABLE = "MURKBENCH_OPTIONS"
_SETS_CORES = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def add_commands(commands: Commands) -> None:
    for name, function in (("run", run), ("pilot", pilot)):
        parser = add_command(commands, name, function, f"murkbench {name} [CONFIG] [options] [snakemake options]")
        add_study_options(parser)
        parser.set_defaults(passed_on=[])
        if function is pilot:
            parser.add_argument("--items", type=int, default=4, help="for each model, dataset, task and prompt")


def run(arguments: argparse.Namespace) -> None:
    """Run what is missing of a study: CONFIG, else ./config.yaml, else the demo."""
    _become_snakemake(arguments, pilot_items=0)


def pilot(arguments: argparse.Namespace) -> None:
    """Send a few real requests per model, which the full run reuses, and project its cost."""
    _become_snakemake(arguments, pilot_items=max(1, arguments.items))


def _become_snakemake(arguments: argparse.Namespace, pilot_items: int) -> None:
    options = [part for o in arguments.passed_on for part in (o.split("=", 1) if o.startswith("--profile=") else [o])]
    config, base = find_config(_take_config(options))
    load_config(config)
    os.environ[OPTIONS_VARIABLE] = json.dumps(
        {
            "config": str(config),
            "base": str(base),
            "only": ",".join(arguments.only),
            "update_lock": arguments.update_lock,
            "pilot": pilot_items,
        }
    )
    if "--profile" in options[:-1]:
        at = options.index("--profile") + 1
        if not Path(options[at]).exists() and (shipped := WORKFLOW / "profiles" / options[at]).is_dir():
            options[at] = str(shipped)
    ours = ["--snakefile", str(WORKFLOW / "Snakefile"), "--directory", str(base)]
    if not any(option.startswith(_SETS_CORES) for option in options) and "SNAKEMAKE_PROFILE" not in os.environ:
        ours += ["--cores", "all"]
    if "--workflow-profile" not in options:
        ours += ["--workflow-profile", str(WORKFLOW / "profiles" / "default")]
    # Replacing this process leaves no go-between that a signal could miss.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *ours, *options])


def _take_config(options: list[str]) -> str | None:
    for index, option in enumerate(options):
        follows_file_option = index and options[index - 1].endswith(("profile", "configfile"))
        is_yaml = option.endswith((".yaml", ".yml")) and not follows_file_option
        if not option.startswith("-") and (is_yaml or (index == 0 and option != "degraded_sets")):
            return options.pop(index)
    return None
