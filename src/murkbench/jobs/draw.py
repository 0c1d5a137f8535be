"""The figures, from tables/scores.csv."""

from dataclasses import astuple

from murkbench.report.curves import draw_curves
from murkbench.report.tables import grouped, read_csv
from murkbench.study.outputs import curves, table_paths
from murkbench.study.plan import Plan


def draw(plan: Plan, target: str, threads: int) -> None:
    """Write results/figures."""
    layout = plan.files.layout
    rows = grouped(read_csv(table_paths(layout)["scores"]), "dataset", "task", "prompt", "metric")
    for figure in curves(plan.files, plan.reported):
        draw_curves(rows[astuple(figure)], list(plan.study.models), figure.paths(layout))
