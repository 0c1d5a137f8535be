"""`murkbench clean`."""

import argparse
from pathlib import Path

from murkbench.cli.common import Commands, add_command
from murkbench.errors import MurkbenchError
from murkbench.report.tables import aligned, readable_size
from murkbench.store.leases import Lease
from murkbench.study.build import load_grid
from murkbench.study.config import Source
from murkbench.study.leftovers import RESPONSES, delete, leftovers


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "clean", clean)
    parser.add_argument("config", nargs="?", metavar="CONFIG")
    parser.add_argument("--files", action="store_true", help="name every file")
    parser.add_argument("--delete", action="store_true", help="delete those that can be made again without a request")
    parser.add_argument("--responses", action="store_true", help="with --delete: also responses that were paid for")


def clean(arguments: argparse.Namespace) -> None:
    """List the stored results that the config no longer uses, and delete them if told to."""
    if arguments.responses and not arguments.delete:
        raise MurkbenchError("--responses goes with --delete")
    # Never the demo in place of a missing file: to the demo, all of another study is unused.
    config = Path(arguments.config or "config.yaml")
    grid, _ = load_grid(Source.read(config))
    root = grid.layout.root
    if not (found := leftovers(grid)):
        print(f"{config.name} uses everything in {root}.")
        return
    sizes: dict[str, list[int]] = {}
    for path in (path for paths in found.values() for path in paths):
        name = path.relative_to(root)
        sizes.setdefault("/".join(name.parts if arguments.files else name.parts[:2]), []).append(path.stat().st_size)
    rows = [[name, f"{len(each):,}", readable_size(sum(each))] for name, each in sizes.items()]
    print(aligned([[f"in {root}, unused by {config.name}", "files", "size"], *rows]))
    if arguments.delete:
        doomed = [path for stage, own in found.items() if stage != RESPONSES or arguments.responses for path in own]
        lease = Lease(grid.layout.leases, "run", conflicts=lambda _: True)
        try:
            lease.check()
            delete(doomed, root)
        finally:
            lease.release()
        print(f"\nDeleted {len(doomed):,} files.")
    else:
        print("\nNothing was deleted. Add --delete, unless another config uses this folder too.")
    if RESPONSES in found and not arguments.responses:
        print(f"{RESPONSES}/ holds responses that were paid for, and goes only with --delete --responses.")
