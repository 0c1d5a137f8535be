"""What every job does first: take a lease, and read its run's plan."""

import argparse
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.store.layout import Layout
from murkbench.store.leases import Lease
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
    try:
        # A job can outlive the run that started it, and a scheduler can start one twice.
        lease = Lease(Layout(arguments.plan.parents[2]).leases, purpose, lambda other: other.purpose == purpose)
        try:
            if not arguments.plan.exists():
                raise MurkbenchError("a later run has taken over this results folder, so this job does nothing")
            job(Plan.thaw(arguments.plan), arguments.target, arguments.threads)
        finally:
            lease.release()
    except Exception as error:
        traceback.print_exc()
        print(f"error: {error if isinstance(error, MurkbenchError | OSError) else repr(error)}", flush=True)
        sys.exit(1)
