"""`murkbench download`."""

import argparse

from murkbench.cli.common import Commands, add_command, add_study_options, find_config, use_environments
from murkbench.store import hub
from murkbench.store.files import read_json, write_json
from murkbench.store.leases import Lease
from murkbench.study.build import load_study
from murkbench.study.files import Files
from murkbench.study.selection import selected_cells


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "download", download)
    parser.add_argument("config", nargs="?", metavar="CONFIG")
    add_study_options(parser, environments=True)


def download(arguments: argparse.Namespace) -> None:
    """Fetch a study's models and data, so that its jobs need no network."""
    use_environments(arguments.sdm == "conda")
    # Loading the study fetches its hub datasets.
    study, resolver = load_study(*find_config(arguments.config), arguments.update_lock)
    layout = Files(study).layout
    lease = Lease(layout.leases, "download", conflicts=lambda _: True)
    try:
        resolver.save()
    finally:
        lease.release()
    for checkpoint in study.hub_checkpoints(selected_cells(study, ",".join(arguments.only))):
        print(f"Fetching {checkpoint.label}", flush=True)
        folder = hub.download_model(checkpoint.location, str(checkpoint.commit))
        write_json(layout.downloads, read_json(layout.downloads) | {checkpoint.identity: str(folder)})
    print("Done. This study's jobs now run without the network.")
