"""Score against level: a panel per noise and a line per model, with its interval as a band."""

import itertools
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from murkbench.analysis.controls import AT_FLOOR
from murkbench.noises.conditions import BLANK, CLEAN
from murkbench.report.names import metric_name
from murkbench.report.plots.style import GREY, Look, label_bottom, looks, panels, wrapped
from murkbench.report.tables import Text, distinct, grouped, number
from murkbench.report.tidy import PLAIN, View

_CHANCE: Look = {"color": GREY, "linestyle": "--", "linewidth": 0.7}
_FLOOR: Look = {"linestyle": ":", "linewidth": 0.9}
_AT_FLOOR: Look = {"linestyle": "", "markerfacecolor": "white", "markersize": 3.6, "markeredgewidth": 0.7}
_COLUMNS = 3


def curves(view: View, output: str) -> Figure:
    rows = view.rows("scores", **PLAIN)
    noises = _noises(view)
    columns = 2 if len(noises) in (2, 4) else min(len(noises), _COLUMNS)
    height = 1.9 if columns == 1 else 1.35 if len(noises) <= 6 else 1.0
    figure, axes = panels(len(noises), columns, height, _key(view, rows, [output]))
    for panel, noise in zip(axes, noises, strict=True):
        _draw(panel, view, rows, output, noise, columns)
        panel.set_title(wrapped(noise, 56 // columns))
    if len(noises) > 2 * columns:
        figure.supylabel(metric_name(output))
    for panel in axes[::columns] if len(noises) <= 2 * columns else ():
        panel.set_ylabel(metric_name(output))
    label_bottom(axes, columns, "level")
    return figure


def by_metric(view: View, outputs: Sequence[str]) -> Figure:
    rows = view.rows("scores", **PLAIN)
    return _grid(view, {metric_name(output): (rows, output) for output in outputs}, share_all=False)


def by_subset(view: View, column: str) -> Figure:
    lead = str(view.block.lead)
    subsets = grouped(view.rows("breakdowns", column=column, **PLAIN), "subset")
    lines = {
        f"{wrapped(f'{column}: {name or chr(8211)}', 20)}\n{metric_name(lead)}, n = {rows[0]['n']}": (rows, lead)
        for (name,), rows in subsets.items()
    }
    return _grid(view, lines, share_all=True)


def _grid(view: View, lines: Mapping[str, tuple[list[Text], str]], share_all: bool) -> Figure:
    """A column per noise, for a study of few noises."""
    noises = _noises(view)
    key = _key(view, next(iter(lines.values()))[0], [output for _, output in lines.values()])
    figure, axes = panels(len(lines) * len(noises), len(noises), 1.05, key, share_all or "row")
    for line, (label, (rows, output)) in enumerate(lines.items()):
        for column, noise in enumerate(noises):
            _draw(axes[line * len(noises) + column], view, rows, output, noise, len(noises))
        axes[line * len(noises)].set_ylabel(label)
    for panel, noise in zip(axes, noises, strict=False):
        panel.set_title(wrapped(noise, 50 // len(noises)))
    label_bottom(axes, len(noises), "level")
    return figure


def _noises(view: View) -> list[str]:
    return list(dict.fromkeys(cell.place.noise for cell in view.block.cells if cell.on_curve)) or [CLEAN]


def _key(view: View, rows: list[Text], outputs: Sequence[str]) -> dict[str, Look]:
    models = looks(view.collected.model_names)
    key = {model: models[model] for model in distinct(rows, "model")}
    if any(_chance(rows, output) for output in outputs):
        key["chance "] = _CHANCE
    if any(row["noise"] == BLANK for row in rows):
        key["blank image "] = _FLOOR | {"color": GREY}
        if "subset" not in rows[0] and any(view.rows("floor", metric=each, verdict=AT_FLOOR) for each in outputs):
            key[f"{AT_FLOOR} "] = _AT_FLOOR | {"color": GREY, "marker": "o"}
    return key


def _chance(rows: list[Text], output: str) -> float:
    return next((number(row) for row in rows if row["metric"] == "chance"), 0) if output == "accuracy" else 0


def _draw(panel: Axes, view: View, rows: list[Text], output: str, noise: str, columns: int) -> None:
    models = looks(view.collected.model_names)
    own = [row for row in rows if row["metric"] == output]
    points = sorted(
        view.on_curves([r for r in own if r["noise"] in (CLEAN, noise)]), key=lambda r: int(r["level_rank"])
    )
    levels = distinct(points, "level")
    lines = grouped(points, "model")
    for (model,), line in lines.items():
        steps = [levels.index(row["level"]) for row in line]
        value, low, high = ([number(row, name) for row in line] for name in ("value", "ci_low", "ci_high"))
        colour = models[model]["color"]
        panel.fill_between(steps, low, high, color=colour, alpha=0.2 if len(lines) < 4 else 0.12, linewidth=0)
        if len(line) == 1:
            panel.vlines(steps, low, high, color=colour)
        panel.plot(steps, value, **models[model])
        flagged = view.rows("floor", metric=output, model=model, verdict=AT_FLOOR) if "subset" not in line[0] else []
        blind = {row["level"] for row in flagged if row["noise"] in (CLEAN, noise)}
        if marked := [at for at, row in enumerate(line) if row["level"] in blind]:
            panel.plot(steps, value, markevery=marked, **models[model] | _AT_FLOOR)
    for row in (row for row in own if row["noise"] == BLANK):
        panel.axhline(number(row), color=models[row["model"]]["color"], **_FLOOR)
    if chance := _chance(rows, output):
        panel.axhline(chance, **_CHANCE)
    labels = [wrapped(level, 12) for level in levels]
    widest_gap = max((len(a + b) / 2 + 1 for a, b in itertools.pairwise(labels)), default=0)
    crowded = widest_gap * len(labels) > 54 / columns
    turned: Look = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    panel.set_xticks(range(len(levels)), labels, **turned)
    panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    panel.grid(axis="y")
