"""What all figures share: their width, their type, one colour for each model, and how they are saved."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from murkbench.store.files import atomic_path

WIDTH = 3.4
GREY = "#555555"
# Okabe and Ito's palette, which colour-blind readers can tell apart. Its yellow is too pale for a line.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "osD^vP*Xh"
_LONGEST_NAME = 44
_STYLE = {
    "pdf.fonttype": 42,
    "font.size": 6.5,
    "axes.titlesize": 6.5,
    "axes.titlepad": 2.5,
    "axes.labelpad": 2,
    "figure.labelsize": 6.5,
    "legend.fontsize": 6.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.linewidth": 0.3,
    "grid.color": "#dddddd",
    "lines.linewidth": 0.9,
    "lines.markersize": 2.4,
    "lines.markeredgewidth": 0.4,
    "text.parse_math": False,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("labelsize", 6), ("major.size", 2))},
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("width", 0.5), ("pad", 1.5))},
}

Look = dict[str, Any]


@contextmanager
def house_style() -> Iterator[None]:
    """Over matplotlib's defaults, so that a user's own settings change no byte."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def looks(names: Sequence[str]) -> dict[str, Look]:
    """Given all the study's models, whichever of them a figure shows."""
    return {
        name: {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}
        for index, name in enumerate(names)
    }


def wrapped(name: str, width: int) -> str:
    """Broken after underscores and signs, and cut short if it would push the plot off the page."""
    name = name if len(name) <= 2 * _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…{name[-20:]}"
    breakable = name.replace(" ", "\0 ").replace("_", "_ ").replace("+", "+ ").replace(":", ": ")
    return textwrap.fill(breakable, width + breakable[:width].count(" ")).replace(" ", "").replace("\0", " ").strip()


def panels(
    count: int, columns: int, height: float, key: Mapping[str, Look], sharey: bool | Literal["row"] = True
) -> tuple[Figure, list[Axes]]:
    """Rows of panels of the given height, with the key under them."""
    columns = min(count, columns)
    lines = math.ceil(count / columns)
    labels = [wrapped(name, 50) for name in key]
    across = max(1, min(4, 56 // (6 + max(map(len, labels), default=0))))
    figure = Figure((WIDTH, 0.25 + height * lines + 0.125 * math.ceil(len(key) / across)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.025, wspace=0.02, hspace=0.02)  # type: ignore[union-attr, call-arg]
    axes = list(figure.subplots(lines, columns, sharey=sharey, squeeze=False).ravel())
    for unused in axes[count:]:
        unused.remove()
    if key:
        handles = [Line2D([], [], **look) for look in key.values()]
        spacing: dict[str, Any] = {"columnspacing": 1, "handlelength": 1.8, "labelspacing": 0.3, "borderpad": 0.4}
        figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False, **spacing)
    return figure, axes[:count]


def label_bottom(axes: Sequence[Axes], columns: int, label: str) -> None:
    for panel in axes[-columns:]:
        panel.set_xlabel(label)


def save(figure: Figure, stem: Path) -> Path:
    """As PDF and as PNG, whose path it gives."""
    for suffix, undated in (("png", {"Software": None}), ("pdf", {"CreationDate": None})):
        with atomic_path(stem.with_name(f"{stem.name}.{suffix}")) as partial:
            figure.savefig(partial, format=suffix, dpi=300, metadata=undated)
        # The layout is most of the work, and once is enough.
        figure.set_layout_engine("none")
    return stem.with_name(f"{stem.name}.png")
