"""The tables, from stored statistics."""

from murkbench.analysis.collected import Collected
from murkbench.jobs.collect import collect
from murkbench.report.tidy import write_tables
from murkbench.study.plan import Plan


def tabulate(plan: Plan, target: str, threads: int) -> None:
    """Write results/collected.json and results/tables."""
    layout = plan.files.layout
    collect(plan).save(layout.collected)
    # Read back, as a bundle's would be, so that both give the same bytes.
    write_tables(Collected.load(layout.collected), layout.root, layout)
