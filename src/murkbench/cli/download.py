"""`murkbench download`."""

import argparse

from murkbench.cli.common import Commands, add_command, add_study_options
from murkbench.metrics.java import use_environments
from murkbench.store import hub
from murkbench.store.files import read_json, write_json
from murkbench.store.leases import Lease
from murkbench.study.build import load_grid
from murkbench.study.config import Source
from murkbench.study.grid import hub_checkpoints
from murkbench.study.selection import parse_only, selected_cells


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "download", download)
    parser.add_argument("config", nargs="?", metavar="CONFIG")
    add_study_options(parser, environments=True)


def download(arguments: argparse.Namespace) -> None:
    """Fetch a study's models and data, so that its jobs need no network."""
    use_environments(arguments.sdm == "conda")
    # Loading the study fetches its hub datasets.
    grid, resolver = load_grid(Source.find(arguments.config), arguments.update_lock)
    layout = grid.layout
    lease = Lease(layout.leases, "download", conflicts=lambda _: True)
    try:
        resolver.save()
    finally:
        lease.release()
    for checkpoint in hub_checkpoints(selected_cells(grid.cells, parse_only(arguments.only))):
        print(f"Fetching {checkpoint.label}", flush=True)
        folder = hub.download_model(checkpoint.location, str(checkpoint.commit))
        write_json(layout.downloads, read_json(layout.downloads) | {checkpoint.identity: str(folder)})
    print("Done. This study's jobs now run without the network.")
