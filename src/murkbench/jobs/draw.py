"""The figures, the tables for a paper and the report, from the tidy tables."""

from murkbench.analysis.collected import Collected
from murkbench.report.publish import publish
from murkbench.study.outputs import record_drawn
from murkbench.study.plan import Plan


def draw(plan: Plan, target: str, threads: int) -> None:
    """Write results/figures, results/tables/paper and results/report.html."""
    layout = plan.files.layout
    publish(Collected.load(layout.collected), layout)
    record_drawn(layout)
