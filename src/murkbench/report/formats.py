"""A table for a paper, as CSV, Markdown and booktabs LaTeX. In each, text stays text."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from murkbench.report.names import decimal, with_interval
from murkbench.report.tables import Text, csv_writer, number
from murkbench.store.files import write_text

_MOST_COLUMNS, _MOST_FLOATING_LINES = 8, 40
_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"},
    # After a line's end, LaTeX would read these as options.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}", "ß": r"\ss{}"},
    **{"−": "$-$", "×": r"$\times$", "°": r"$^\circ$", "≤": r"$\le$", "≥": r"$\ge$", "±": r"$\pm$", "÷": r"$\div$"},
    **{"σ": r"$\sigma$", "τ": r"$\tau$", "π": r"$\pi$", "Δ": r"$\Delta$", "ø": r"\o{}", "æ": r"\ae{}"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


@dataclass(frozen=True)
class Table:
    caption: str
    labels: list[str]
    columns: list[str]
    # Each line's labels, then a text or a row with `value`, `ci_low` and `ci_high` for each column.
    lines: list[tuple[list[str], list[str | Text]]]
    # Whether the last column holds sentences, which have to wrap.
    prose: bool = False

    @property
    def as_text(self) -> list[list[str]]:
        return [
            [*names, *(c if isinstance(c, str) else with_interval(c) for c in cells)] for names, cells in self.lines
        ]


def write_table(table: Table, stem: Path) -> list[Path]:
    """Write it in all three formats, and give their paths."""
    as_csv, as_markdown, as_latex = (stem.with_name(f"{stem.name}.{suffix}") for suffix in ("csv", "md", "tex"))
    _write_csv(table, as_csv)
    write_text(as_markdown, markdown(table))
    write_text(as_latex, latex(table))
    return [as_csv, as_markdown, as_latex]


def _write_csv(table: Table, path: Path) -> None:
    numeric = [any(isinstance(cells[at], dict) for _, cells in table.lines) for at in range(len(table.columns))]
    parts = [("value", "ci_low", "ci_high") if each else ("value",) for each in numeric]
    with csv_writer(path, digits=6) as write:
        names = (
            f"{c} {part}".removesuffix(" value") for c, own in zip(table.columns, parts, strict=True) for part in own
        )
        write([*table.labels, *names])
        for labels, cells in table.lines:
            rows = (cell if isinstance(cell, dict) else {"value": cell} for cell in cells)
            write([*labels, *(row.get(part, "") for row, own in zip(rows, parts, strict=True) for part in own)])


def markdown(table: Table) -> str:
    header = [*table.labels, *table.columns]
    rule = [":--"] * len(table.labels) + [":--" if table.prose else "--:"] * len(table.columns)
    lines = [list(map(_for_markdown, header)), rule, *(list(map(_for_markdown, line)) for line in table.as_text)]
    return f"{_for_markdown(table.caption)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _for_markdown(text: str) -> str:
    """Brackets and underscores are left alone where they can mean nothing."""
    signs = r"[\\`*|<>&#$~!@]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(signs, r"\\\g<0>", " ".join(text.split()))


def latex(table: Table) -> str:
    """Needs booktabs and longtable. A wide table is split into panels, and a long one runs over pages."""
    width = math.ceil(len(table.columns) / math.ceil(len(table.columns) / _MOST_COLUMNS))
    return "\n".join(_latex_panel(table, slice(start, start + width)) for start in range(0, len(table.columns), width))


def _latex_panel(table: Table, part: slice) -> str:
    columns = table.columns[part]
    shape = "l" * len(table.labels) + (r"p{0.4\textwidth}" if table.prose else "r" * len(columns))
    names = [*map(for_latex, table.labels), *map(_latex_heading, columns)]
    head = [r"\toprule", " & ".join(names) + r" \\", r"\midrule"]
    body: list[str] = []
    previous = [""] * len(table.labels)
    for labels, cells in table.lines:
        shown = ["" if labels[: at + 1] == previous[: at + 1] else name for at, name in enumerate(labels)]
        gap = r"\addlinespace " if body and len(labels) > 1 and shown[0] else ""
        body.append(gap + " & ".join([*map(for_latex, shown), *map(_latex_cell, cells[part])]) + r" \\")
        previous = labels
    caption = rf"\caption{{{for_latex(table.caption)}{' (Continued.)' if part.start else ''}}}"
    small = r"\scriptsize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.3}"
    if table.prose or len(body) > _MOST_FLOATING_LINES:
        opening = ["{" + small, rf"\begin{{longtable}}{{{shape}}}", caption + r" \\", *head, r"\endfirsthead"]
        lines = [*opening, *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}"]
    else:
        opening = [r"\begin{table*}", r"\centering", caption + r"\smallskip", small, rf"\begin{{tabular}}{{{shape}}}"]
        lines = [*opening, *head, *body, r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
    return "\n".join(lines) + "\n"


def _latex_heading(name: str) -> str:
    """A long name is stacked, so that it doesn't widen its column."""
    parts = re.findall(r".{1,13}(?:[-_ +]|$)|.{1,13}", name)
    return r"\shortstack[r]{" + r"\\".join(map(for_latex, parts)) + "}" if len(parts) > 1 else for_latex(name)


def _latex_cell(cell: str | Text) -> str:
    if isinstance(cell, str) or not cell["value"]:
        return for_latex(cell if isinstance(cell, str) else "–")
    value, low, high = (number(cell, name) for name in ("value", "ci_low", "ci_high"))
    reach = [f"{d:,.0f}" if abs(value) >= 100 else decimal(d).removeprefix("0") for d in (value - low, high - value)]
    return f"${decimal(value)}{f'_{{-{reach[0]}}}^{{+{reach[1]}}}' if cell['ci_low'] else ''}$".replace(",", "{,}")


def for_latex(text: str) -> str:
    """For pdfLaTeX with no further package. What that can't set is named by its code point."""
    apart = re.sub(r"(?<=-)(?=-)|(?<=')(?=')", "\0", " ".join(text.replace("\0", " ").split()))
    return "".join(map(_latex_character, unicodedata.normalize("NFC", apart)))


def _latex_character(character: str) -> str:
    if character in _LATEX or " " <= character <= "~" or character == "\0":
        return _LATEX.get(character, character).replace("\0", "{}")
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
