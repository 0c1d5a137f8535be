"""`murkbench init`."""

import argparse
from pathlib import Path

from murkbench.cli.common import Commands, add_command
from murkbench.errors import MurkbenchError, unknown
from murkbench.shipped import ready_studies


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "init", init)
    parser.add_argument("study", nargs="?", default="demo", metavar="STUDY", help="see `murkbench list studies`")
    parser.add_argument("-o", "--output", type=Path, default=Path("config.yaml"))


def init(arguments: argparse.Namespace) -> None:
    """Write a ready config to edit."""
    studies = ready_studies()
    if arguments.study not in studies:
        raise unknown("study", arguments.study, studies)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    try:
        with arguments.output.open("xb") as file:
            file.write(studies[arguments.study].read_bytes())
    except FileExistsError:
        raise MurkbenchError(f"{arguments.output} exists already. Name another file with -o.") from None
    print(f"Wrote {arguments.output}. Edit it, then see what it costs with `murkbench plan {arguments.output}`.")
