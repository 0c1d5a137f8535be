"""Which figures a study gets, and their captions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from murkbench.noises.conditions import ALL, BLANK, CLEAN
from murkbench.report.names import condition_name, metric_name, variant_name
from murkbench.report.plots import curves, heatmaps, material, scatters
from murkbench.report.plots.dots import MOST_LINES, dots
from murkbench.report.tables import Text, distinct, grouped
from murkbench.report.tidy import PLAIN, View
from murkbench.store.layout import slug

_FEW_NOISES, _FEW_ROWS = 3, 7


@dataclass(frozen=True)
class Plot:
    # The part of the report that it goes in.
    section: str
    name: tuple[str, ...]
    caption: str
    draw: Callable[[], Figure]


def file_stem(view: View, *name: str) -> Path:
    """Under figures/ or tables/paper/."""
    return Path(slug(view.block.dataset), "-".join(map(slug, (view.block.task, view.block.prompt, *name))))


def plots(view: View) -> Iterator[Plot]:
    """The most important first."""
    lead = metric_name(str(view.block.lead))
    noises = distinct(view.lead_rows("thresholds"), "noise")
    if noises:
        caption = f"Relative drop in {lead}, averaged over each noise's levels. In brackets: the interval includes 0."
        yield Plot("map", ("drops",), caption, partial(heatmaps.drop_map, view))
        caption = f"Breaking points, by {lead}. Darker is earlier; thresholds.csv has the intervals."
        yield Plot("map", ("thresholds",), caption, partial(heatmaps.threshold_map, view))
    items = view.items(view.rows("scores", **PLAIN))
    for output in view.headline:
        caption = f"{metric_name(output)} by level, on {items}. Level 0 is clean; bands are 95% intervals."
        yield Plot("curves", (output,), caption, partial(curves.curves, view, output))
    yield from _of_designs(view, lead)
    if 0 < len(noises) <= _FEW_NOISES and 1 < len(view.headline) <= _FEW_ROWS:
        caption = "Every metric by level, with 95% intervals."
        yield Plot("overview", ("overview",), caption, partial(curves.by_metric, view, view.headline))
    yield from _of_subsets(view, lead, noises)
    if view.lead_rows("ranking", noise=ALL):
        caption = f"{lead}, clean and averaged over all noises. Models whose lines cross change places."
        yield Plot("ranking", ("ranking",), caption, partial(scatters.ranking, view))
    if view.lead_rows("size"):
        yield Plot("ranking", ("size",), f"{lead} against model size.", partial(scatters.size, view))
    for against in distinct(view.rows("deltas"), "against"):
        caption = f"Change from clean in each metric, against that in {against}. A point is a model at one level."
        yield Plot("deltas", ("deltas", *against.split("/")), caption, partial(scatters.deltas, view, against))
    if view.block.lengths:
        caption = "Lengths of the references, and of each model's responses to clean images."
        yield Plot("lengths", ("lengths",), caption, partial(material.lengths, view))


def _of_subsets(view: View, lead: str, noises: list[str]) -> Iterator[Plot]:
    for (column,), rows in grouped(view.lead_rows("breakdowns", **PLAIN), "column").items():
        if 0 < len(noises) <= _FEW_NOISES and len(distinct(rows, "subset")) <= _FEW_ROWS:
            caption = f"{lead} by level and {column}."
            yield Plot("subsets", ("by", column), caption, partial(curves.by_subset, view, column))
        else:
            clean = [row for row in rows if row["noise"] == CLEAN]
            caption = f"{lead} on clean images, by {column}. breakdowns.csv has every condition."
            yield from _dots(view, "subsets", ("by", column), clean, lambda row: row["subset"] or "–", lead, caption)


def _of_designs(view: View, lead: str) -> Iterator[Plot]:
    caption = f"Each term's share of the variation in {lead} between the factorial design's conditions."
    rows = view.lead_rows("effects")
    yield from _dots(view, "effects", ("effects",), rows, lambda row: row["term"], "share of variation", caption, True)

    caption = f"What each restoration gains in {lead} over all degraded conditions, and what it costs on clean images."
    rows = view.lead_rows("restoration", noise=ALL, measure="gain")
    rows += [_negated(row) for row in view.lead_rows("restoration", measure="harm")]
    label, order = f"gain in {lead} (right is better)", distinct(rows, "restoration")
    rows.sort(key=lambda row: order.index(row["restoration"]))
    yield from _dots(view, "restoration", ("restoration",), rows, _restored, label, caption)

    caption = f"Loss in {lead} from noise in the prompt, against the same images with a sound prompt."
    rows = view.lead_rows("prompt_noise", measure="drop")
    if len(grouped(rows, "prompt_noise", "noise", "level")) > MOST_LINES:
        rows = [row for row in rows if row["noise"] == CLEAN]
    yield from _dots(view, "prompt_noise", ("prompt_noise",), rows, variant_name, f"loss in {lead}", caption)

    caption = f"How much better {lead} is than on a blank image, when clean and at each noise's last level."
    last = {row["noise"]: row["level"] for row in view.lead_rows("floor")}
    rows = [row for row in view.lead_rows("floor") if last[row["noise"]] == row["level"]]
    yield from _dots(view, "floor", ("floor",), rows, condition_name, f"{lead} beyond {BLANK}", caption)

    caption = f"{lead} over all seeds. Each bar runs from the lowest seed's score to the highest's."
    rows = view.lead_rows("repeats", **PLAIN) or view.lead_rows("repeats")
    rows = [row | {"ci_low": row["lowest"], "ci_high": row["highest"]} for row in rows]
    yield from _dots(view, "repeats", ("repeats",), rows, variant_name, lead, caption)


def _dots(
    view: View,
    section: str,
    name: tuple[str, ...],
    rows: list[Text],
    line: Callable[[Text], str],
    label: str,
    caption: str,
    shares: bool = False,
) -> Iterator[Plot]:
    if len(lines := list(dict.fromkeys(map(line, rows)))) > MOST_LINES:
        rows = [row for row in rows if line(row) in lines[:MOST_LINES]]
        caption += f" The first {MOST_LINES} of {len(lines)} lines; the table has all."
    if rows:
        yield Plot(section, name, caption, partial(dots, view, rows, line, label, shares))


def _negated(row: Text) -> Text:
    columns = {"value": "value", "ci_low": "ci_high", "ci_high": "ci_low"}
    return row | {name: row[source] and str(-float(row[source])) for name, source in columns.items()}


def _restored(row: Text) -> str:
    return f"{row['restoration']}, {'degraded' if row['noise'] == ALL else CLEAN}"
