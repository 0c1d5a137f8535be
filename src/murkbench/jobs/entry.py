"""What every job does first: take a lease, and read its run's plan."""

import argparse
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.store.files import read_json, write_text
from murkbench.store.layout import Layout, slug
from murkbench.store.leases import wait_for_lease
from murkbench.study.plan import Plan

Job = Callable[[Plan, str, int], None]


def run_job(job: Job) -> None:
    """Call `job(plan, target, threads)` from a command line. Standard error is the log; people see the output."""
    parser = argparse.ArgumentParser(description=job.__doc__)
    parser.add_argument("plan", type=Path)
    parser.add_argument("target", nargs="?", default="", help="which of the plan's jobs of this kind")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    purpose = f"job {job.__name__} {arguments.target}".strip()
    layout, report = Layout(arguments.plan.parents[2]), arguments.plan.with_name("errors") / f"{slug(purpose)}.txt"
    # A scheduler's warning then unwinds the job, which stops its server and closes its journal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # A job can outlive the run that started it, and a scheduler can start one twice.
        lease = wait_for_lease(layout.leases, purpose)
        try:
            if not arguments.plan.exists():
                raise MurkbenchError("a later run has taken over this results folder, so this job does nothing")
            report.unlink(missing_ok=True)
            plan = Plan.thaw(arguments.plan)
            _go_offline_if_downloaded(plan)
            job(plan, arguments.target, arguments.threads)
        finally:
            lease.release()
    except Exception as error:
        message = str(error) if isinstance(error, MurkbenchError | OSError) else repr(error)
        # The run shows the report at its end. On a full disk there is only the output.
        try:
            write_text(report, message)
        except OSError:
            print(f"error: {message}", flush=True)
        traceback.print_exc()
        sys.exit(1)


def _go_offline_if_downloaded(plan: Plan) -> None:
    """On a node with no network, each look for an optional file would otherwise wait for a time-out."""
    downloads = read_json(plan.files.layout.downloads)
    folders = [downloads.get(checkpoint.identity) for checkpoint in plan.study.hub_checkpoints(plan.selected)]
    if folders and all(folder and Path(folder).is_dir() for folder in folders):
        os.environ["HF_HUB_OFFLINE"] = "1"
