"""Estimates with their intervals, a line of the plot for each thing compared and a dot for each model."""

from collections.abc import Callable

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from murkbench.report.plots.style import GREY, looks, panels, wrapped
from murkbench.report.tables import Text, distinct, number
from murkbench.report.tidy import View

MOST_LINES = 40


def dots(view: View, rows: list[Text], name: Callable[[Text], str], label: str, shares: bool = False) -> Figure:
    names, models = list(dict.fromkeys(map(name, rows))), distinct(rows, "model")
    look = looks(view.collected.model_names)
    labels = [wrapped(each, 30) for each in names]
    pitch = max(0.05 + 0.1 * max(each.count("\n") + 1 for each in labels), 0.045 * len(models))
    figure, (panel,) = panels(1, 1, 0.2 + pitch * len(names), {model: look[model] for model in models})
    for row in rows:
        y = names.index(name(row)) + 0.7 * ((models.index(row["model"]) + 0.5) / len(models) - 0.5)
        panel.plot([number(row, "ci_low"), number(row, "ci_high")], [y, y], color=look[row["model"]]["color"])
        panel.plot(number(row, "share" if "share" in row else "value"), y, markersize=3, **look[row["model"]])
    for line in range(0, len(names), 2):
        panel.axhspan(line - 0.5, line + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    if any("verdict" in row for row in rows):
        panel.axvline(0, color=GREY, linewidth=0.5)
    panel.set_yticks(range(len(names)), labels)
    panel.set(ylim=(len(names) - 0.5, -0.5), xlabel=wrapped(label, 40))
    panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if shares:
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    return figure
