"""One score against another: degraded against clean, against model size, and a transcript's against an answer's."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from murkbench.noises.conditions import ALL, CLEAN
from murkbench.report.names import metric_name
from murkbench.report.plots.style import GREY, Look, looks, panels
from murkbench.report.tables import Text, distinct, number
from murkbench.report.tidy import PLAIN, View


def ranking(view: View) -> Figure:
    """Lines that cross are models that change places."""
    means = view.lead_rows("robustness", measure="mean_score", noise=ALL)
    key = _key(view, means)
    figure, (panel,) = panels(1, 1, 1.9, key)
    for index, mean in enumerate(means):
        ends = [*view.lead_rows("scores", model=mean["model"], noise=CLEAN, **PLAIN), mean]
        places = [step + 0.12 * ((index + 0.5) / len(means) - 0.5) for step in (0, 1)]
        panel.plot(places, [number(row) for row in ends], **key[mean["model"]])
        for x, row in zip(places, ends, strict=True):
            _point(panel, x, row, key[mean["model"]])
    panel.set_xticks([0, 1], ["clean", "degraded (mean)"])
    panel.set(xlim=(-0.25, 1.25), ylabel=metric_name(str(view.block.lead)))
    panel.grid(axis="y")
    return figure


def size(view: View) -> Figure:
    rows = view.lead_rows("size")
    key = _key(view, rows)
    figure, axes = panels(2, 2, 1.6, key)
    sizes = [number(row, "parameters") for row in rows]
    ticks = [tick for tick in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300) if min(sizes) / 3 < tick < 3 * max(sizes)]
    for panel, noise, title in zip(axes, (CLEAN, ALL), ("clean", "degraded (mean)"), strict=True):
        for row in (row for row in rows if row["noise"] == noise):
            _point(panel, number(row, "parameters"), row, key[row["model"]])
        panel.set(xscale="log", title=title, xlabel="parameters (billions)", xlim=(min(sizes) / 3, 3 * max(sizes)))
        panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        panel.xaxis.set_minor_locator(NullLocator())
        panel.grid(axis="y")
    axes[0].set_ylabel(metric_name(str(view.block.lead)))
    return figure


def deltas(view: View, against: str) -> Figure:
    rows = view.rows("deltas", against=against)
    outputs = [output for output in view.headline if output in distinct(rows, "metric")]
    key: dict[str, Look] = {model: look | {"linestyle": ""} for model, look in _key(view, rows).items()}
    figure, axes = panels(len(outputs), 3, 1.15, key)
    for panel, output in zip(axes, outputs, strict=True):
        panel.axhline(0, color=GREY, linewidth=0.4)
        for row in (row for row in rows if row["metric"] == output):
            x, y = number(row), number(row, "against_value")
            across = [number(row, "ci_low"), number(row, "ci_high"), float("nan"), x, x]
            up = [y, y, float("nan"), number(row, "against_ci_low"), number(row, "against_ci_high")]
            panel.plot(across, up, alpha=0.25, linewidth=0.5, color=key[row["model"]]["color"])
            panel.plot(x, y, **key[row["model"]])
        panel.set_xlabel(f"Δ {metric_name(output)}")
        panel.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    figure.supylabel(f"Δ {metric_name(against.rpartition('/')[2])}")
    return figure


def _key(view: View, rows: list[Text]) -> dict[str, Look]:
    look = looks(view.collected.model_names)
    return {model: look[model] for model in distinct(rows, "model")}


def _point(panel: Axes, x: float, row: Text, look: Look) -> None:
    panel.plot([x, x], [number(row, "ci_low"), number(row, "ci_high")], color=look["color"], linewidth=0.7)
    panel.plot(x, number(row), markersize=3.5, **look)
