"""Model × noise maps of the relative drop and of the breaking point."""

import math
from collections.abc import Callable

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from murkbench.noises.conditions import ALL, NONE
from murkbench.report.names import metric_name, percent
from murkbench.report.plots.style import WIDTH, wrapped
from murkbench.report.tables import Text, distinct, number
from murkbench.report.tidy import View


def drop_map(view: View) -> Figure:
    def cell(row: Text) -> tuple[float, str]:
        unsure = not row["ci_low"] or number(row, "ci_low") <= 0 <= number(row, "ci_high")
        text = percent(number(row)).removesuffix("%")
        return number(row), f"({text})" if unsure and row["value"] else text

    lead = str(view.block.lead)
    quality = metric_name(lead) if view.direction(lead) > 0 else f"1 − {metric_name(lead)}"
    return _map(view.lead_rows("robustness", measure="relative_drop"), cell, f"% of clean {quality} lost")


def threshold_map(view: View) -> Figure:
    rows = view.lead_rows("thresholds")
    steps = {
        row["noise"]: len({c.place.level for c in view.block.cells if c.place.noise == row["noise"]}) for row in rows
    }

    room = max(5, 44 // len(distinct(rows, "model")) + 1)

    def cell(row: Text) -> tuple[float, str]:
        earliness = max(0, 1 - number(row) / (steps[row["noise"]] + 0.5)) if row["value"] else math.nan
        name = {NONE: "never", "": "–"}.get(row["level"], row["level"])
        return earliness, name if len(name) <= room else f"…{name[1 - room :]}"

    return _map(rows, cell, f"first level with {percent(number(rows[0], 'lost_share'))} of the clean score lost")


def _map(rows: list[Text], cell: Callable[[Text], tuple[float, str]], label: str) -> Figure:
    """`cell` gives a shade from 0 to 1 and its text."""
    noises, models = distinct(rows, "noise"), distinct(rows, "model")
    shades = np.full((len(noises), len(models)), math.nan)
    names = [wrapped(model, 24 if len(models) > 3 else 36 // len(models)) for model in models]
    slant = 0.04 * max(len(line) for name in names for line in name.splitlines()) if len(models) > 3 else 0.15
    figure = Figure((WIDTH, 0.35 + slant + 0.17 * len(noises)), layout="constrained")
    panel = figure.subplots()
    for row in rows:
        y, x = noises.index(row["noise"]), models.index(row["model"])
        shades[y, x], text = cell(row)
        colour = "white" if shades[y, x] > 0.55 else "black"
        panel.text(x + 0.5, y + 0.5, text, ha="center", va="center", fontsize=6, color=colour, in_layout=False)
    colours = colormaps["Purples"].with_extremes(bad="white")
    panel.pcolormesh(shades, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    turned = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if len(models) > 3 else {}
    panel.set_xticks(np.arange(len(models)) + 0.5, names, **turned)  # type: ignore[arg-type]
    panel.set_yticks(np.arange(len(noises)) + 0.5, ["all noises" if n == ALL else wrapped(n, 28) for n in noises])
    panel.invert_yaxis()
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    figure.suptitle(label, fontsize=6.5)
    return figure
