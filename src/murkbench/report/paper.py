"""Which tables a study gets for a paper, each laid out from a tidy one."""

import textwrap
from collections.abc import Callable, Iterator, Sequence

from murkbench.noises.conditions import ALL, CLEAN, NONE
from murkbench.report.formats import Table
from murkbench.report.names import capital, level_with_interval, metric_name, percent
from murkbench.report.tables import Text, distinct, grouped, number
from murkbench.report.tidy import PLAIN, View

_EXAMPLES, _LONGEST_TEXT = 3, 300
_INTERVALS = "With 95% intervals."

# The part of the report that shows a table (or none), its name, and the table.
Named = tuple[str, tuple[str, ...], Table]


def paper_tables(view: View) -> Iterator[Named]:
    return (named for named in _tables(view) if named[2].lines)


def _tables(view: View) -> Iterator[Named]:
    lead = metric_name(str(view.block.lead))

    def pivot(about: str, rows: list[Text], labels: Sequence[str], across: str) -> Table:
        return _pivot(f"{capital(about)} ({view.title}; {view.items(rows)}). {_INTERVALS}", rows, labels, across)

    scores = view.rows("scores", **PLAIN)
    noises = distinct(scores, "noise")
    scores.sort(key=lambda row: (noises.index(row["noise"]), int(row["level_rank"])))
    clean = [row for row in scores if row["noise"] == CLEAN]
    yield "clean", ("clean",), pivot("Scores on clean images", clean, ["model"], "metric")
    yield "", ("noises",), pivot("Scores under every condition", scores, ["noise", "level", "model"], "metric")
    yield "", ("examples",), _examples(view)
    drops = view.lead_rows("robustness", measure="relative_drop")
    yield "map", ("drops",), pivot(f"Relative drop in {lead}", drops, ["noise"], "model")
    overall = view.lead_rows("robustness", noise=ALL)
    reference = next((f", and errors relative to {row['reference']}" for row in overall if row["reference"]), "")
    yield "ranking", ("robustness",), pivot(f"{lead} over all noises{reference}", overall, ["model"], "measure")
    if rows := view.lead_rows("thresholds"):
        caption = f"First level at which {percent(number(rows[0], 'lost_share'))} of the clean score is lost, by {lead}"
        yield (
            "map",
            ("thresholds",),
            _pivot(f"{caption} ({view.title}). {_INTERVALS}", rows, ["noise"], "model", level_with_interval),
        )
    about = f"Kendall's τ between the models' clean and degraded order by {lead}"
    rows = [row | {"measure": "τ"} for row in view.lead_rows("ranking", level=ALL)]
    yield "ranking", ("ranking",), pivot(about, rows, ["noise"], "measure")
    for (column,), rows in grouped(view.lead_rows("breakdowns", **PLAIN), "column").items():
        rows = [row | {"subset": f"{row['subset'] or '–'} (n = {row['n']})"} for row in rows]
        yield "", ("by", column), pivot(f"{lead} by {column}", rows, ["subset", "noise", "level"], "model")
    about = "Pearson's r, over all levels, between two metrics' changes from clean"
    yield (
        "deltas",
        ("deltas",),
        pivot(about, view.rows("correlations", method="pearson"), ["against", "metric"], "model"),
    )
    rows = [row | {"value": row["share"]} for row in view.lead_rows("effects")]
    yield "effects", ("effects",), pivot(f"Share of the variation in {lead}", rows, ["term"], "model")
    about = f"Restorations: gain in {lead}, the share of the loss recovered, and the harm to clean images"
    labels = ["model", "restoration", "noise", "level"]
    yield "restoration", ("restoration",), pivot(about, view.lead_rows("restoration"), labels, "measure")
    about, rows = f"Loss in {lead} from prompt noise", view.lead_rows("prompt_noise", measure="drop")
    yield "prompt_noise", ("prompt_noise",), pivot(about, rows, ["noise", "level", "prompt_noise"], "model")
    about, rows = f"How much better {lead} is than on a blank image", view.lead_rows("floor")
    yield "floor", ("floor",), pivot(about, rows, ["noise", "level"], "model")
    rows = view.lead_rows("repeats")
    labels = ["noise", "level", *(axis for axis in PLAIN if set(distinct(rows, axis)) - {NONE})]
    yield "repeats", ("repeats",), pivot(f"{lead} over all seeds", rows, labels, "model")


def _pivot(
    caption: str, rows: list[Text], labels: Sequence[str], across: str, cell: Callable[[Text], str | Text] = dict
) -> Table:
    columns = distinct(rows, across)
    lines = []
    for names, own in grouped(rows, *labels).items():
        found = {row[across]: cell(row) for row in own}
        shown = [metric_name(name) if label == "metric" else name for label, name in zip(labels, names, strict=True)]
        lines.append((shown, [found.get(column, "") for column in columns]))
    headings = columns if across == "model" else list(map(metric_name, columns))
    return Table(caption, [label.replace("_", " ") for label in labels], headings, lines)


def _examples(view: View) -> Table:
    worst = {example.noise: example for example in reversed(view.block.examples)}
    lines: list[tuple[list[str], list[str | Text]]] = []
    for example in sorted(worst.values(), key=lambda example: -example.drop)[:_EXAMPLES]:
        item = _short(example.item, 24)
        lines.append(([item, "reference", ""], [_short(" / ".join(example.truth), _LONGEST_TEXT)]))
        for shown in example.levels:
            condition = CLEAN if shown is example.levels[0] else f"{example.noise} {shown.level}"
            lines += [([item, condition, model], [_short(text, _LONGEST_TEXT)]) for model, text, _ in shown.responses]
    caption = f"Responses to the items that lose most under a noise ({view.title})."
    return Table(caption, ["item", "condition", "model"], ["text"], lines, prose=True)


def _short(text: str, length: int) -> str:
    return text if len(text) <= length else textwrap.wrap(text, length)[0] + "…" if text.strip() else ""
