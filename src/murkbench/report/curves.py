"""Score against level: a panel per noise and a line per model, with its interval as a band."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from murkbench.noises.conditions import CLEAN
from murkbench.report.tables import grouped
from murkbench.store.files import atomic_path

# Okabe and Ito's palette, which colour-blind readers can tell apart, with its pale yellow last.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
_MARKERS = "osD^vP*Xh"
_MOST_COLUMNS = 4
_STYLE: Any = {
    "pdf.fonttype": 42,
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
}


def draw_curves(rows: list[dict[str, str]], models: Sequence[str], paths: Sequence[Path]) -> None:
    """`rows` are those of scores.csv for one dataset, task, prompt and metric. `models` fixes the colours."""
    by_noise = {noise: group for (noise,), group in grouped(rows, "noise").items()}
    clean = by_noise.pop(CLEAN, [])
    panels = by_noise or {CLEAN: []}
    columns = min(len(panels), _MOST_COLUMNS)
    lines = math.ceil(len(panels) / columns)
    with rc_context(_STYLE):
        figure = Figure(figsize=(max(3.5, 0.6 + 1.7 * columns), 0.8 + 1.7 * lines), layout="constrained")
        axes = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
        for panel, (noise, degraded) in zip(axes, panels.items(), strict=False):
            _draw_panel(panel, noise, clean + degraded, models)
        for unused in axes[len(panels) :]:
            unused.remove()
        for first in axes[::columns]:
            first.set_ylabel(rows[0]["metric"])
        drawn = {line.get_gid(): line for panel in axes[: len(panels)] for line in panel.get_lines()}
        figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=max(2, columns), frameon=False)
        title = "{dataset}: {task}, prompt {prompt} (n = {n}, 95% intervals)".format(**rows[0])
        # matplotlib's own wrapping reads "$" as maths, whatever it is told.
        figure.suptitle(textwrap.fill(title, int(15 * figure.get_figwidth())), fontsize=8)
        for path in paths:
            with atomic_path(path) as partial:
                undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
                figure.savefig(partial, format=path.suffix[1:], dpi=200, metadata=undated)


def _draw_panel(panel: Axes, noise: str, rows: list[dict[str, str]], models: Sequence[str]) -> None:
    for (model,), points in grouped(rows, "model").items():
        points.sort(key=lambda row: int(row["level_rank"]))
        ranks = [int(row["level_rank"]) for row in points]
        value, low, high = ([float(row[name] or "nan") for row in points] for name in ("value", "ci_low", "ci_high"))
        index = models.index(model)
        colour, marker = _COLOURS[index % len(_COLOURS)], _MARKERS[index % len(_MARKERS)]
        panel.fill_between(ranks, low, high, color=colour, alpha=0.15, linewidth=0)
        panel.plot(ranks, value, color=colour, marker=marker, markersize=3, linewidth=1.2, gid=model)
    ticks = {int(row["level_rank"]): CLEAN if row["noise"] == CLEAN else row["level"] for row in rows}
    crowded = sum(len(label) + 1 for label in ticks.values()) > 24
    panel.set_xticks(list(ticks), ticks.values(), rotation=45 if crowded else 0)
    panel.set(title=noise, xlabel="level")
    panel.grid(axis="y", linewidth=0.3)
