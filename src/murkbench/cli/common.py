"""What several commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import murkbench
from murkbench.metrics import java

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object

PACKAGE = Path(murkbench.__file__).parent
# A wheel carries the workflow; a checkout has it at its root.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
DEMO = WORKFLOW / "config.yaml"


def add_command(
    commands: Commands, name: str, function: Callable[[argparse.Namespace], None], usage: str | None = None
) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name, help=function.__doc__, description=function.__doc__, usage=usage, allow_abbrev=False
    )
    parser.set_defaults(command=function)
    return parser


def add_study_options(parser: argparse.ArgumentParser, environments: bool = False) -> None:
    if environments:
        parser.add_argument("--sdm", choices=["conda"], help="as for `run`: scoring will have envs/metrics.yaml's Java")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="AXIS=NAME,…",
        help="a part of the grid: model=a,noise=fog",
    )
    parser.add_argument("--update-lock", action="store_true", help="resolve hub commits and `tokenizer: auto` afresh")


def use_environments(conda: bool) -> None:
    java.promised_version = "11" if conda else None


def find_config(named: str | None) -> tuple[Path, Path]:
    """The config, and the folder that its paths count from."""
    path = Path(named or "config.yaml").absolute()
    return (path, path.parent) if named or path.exists() else (DEMO, Path.cwd())


def ready_studies() -> dict[str, Path]:
    return {"demo": DEMO} | {path.stem: path for path in sorted((WORKFLOW / "studies").glob("*.yaml"))}


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr, flush=True)


def readable_size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
