"""Running text, with the LaTeX that question sets use: formulas, tables, headings and escapes."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from murkbench.pages.maths import convert_maths, symbol
from murkbench.pages.pieces import Piece, TypesetError, joined, literal

# As in Pandoc, a formula's dollar signs hug it and no digit follows, so "$5 and $7" is text.
FORMULA = re.compile(
    r"\$\$(?P<display>[^$]{1,2000}(?:(?<=\\)\$[^$]{0,2000}){0,20})\$\$"
    r"|\\\[(?P<bracketed>(?:(?!\\[\[\]]).){1,2000})\\\]"
    r"|\\\((?P<parenthesised>(?:(?!\\[()]).){1,2000})\\\)"
    r"|\$(?![\s$])(?P<inline>(?:[^$\\\n]|\\.){1,1000})(?<!\s)\$(?!\d)",
    re.DOTALL,
)
_TABULAR = re.compile(r"\\begin\{tabular\}\s*\{(?:[^{}]|\{[^{}]*\})*\}(?P<rows>.*?)\\end\{tabular\}", re.DOTALL)
# Sets that lost their line breaks have "\hlineTotal".
_COMMAND = re.compile(r"\\(?P<name>hline|item|[A-Za-z]+\*?|.)", re.DOTALL)
_SPECIAL = re.compile(r"[$\\]")
_WRAPPERS = {"textbf": "strong", "textit": "emph", "emph": "emph", "underline": "underline", "text": "text"}
_BLOCKS = ("center", "itemize", "enumerate", "quote", "abstract")
_CELL_CHARACTERS = 28
_PARAGRAPH = Piece("#parbreak();", "\n")
_LINE = Piece("#linebreak();", "\n")


def convert_prose(text: str, latex: bool) -> Piece:
    if not latex:
        return _plain(text.strip())
    # Some of AGIEval's tables have a period for each line break.
    if r"\begin{center}.\begin" in text:
        text = re.sub(r"(\\hline|\\\\|\\(?:begin|end)\{\w+\}(?:\{[|lcr]+\})?|\\cline ?\{[^{}]*\})\.", r"\1 ", text)
    return joined(_pieces(text.strip()))


def formula_of(match: re.Match[str]) -> str:
    return next(filter(None, match.groups()))


def table(rows: Sequence[Sequence[str]], latex: bool) -> Piece:
    return _table([[(1, _cell(cell, latex)) for cell in row] for row in rows])


def _plain(text: str) -> Piece:
    paragraphs = (paragraph.split("\n") for paragraph in re.split(r"\n\s*\n", text))
    lines = ([literal(re.sub(r"\s+", " ", line)) for line in paragraph] for paragraph in paragraphs)
    return joined((joined(each, _LINE.source, "\n") for each in lines), _PARAGRAPH.source, "\n")


def _pieces(text: str) -> Iterator[Piece]:
    at = 0
    while special := _SPECIAL.search(text, at):
        yield _plain(text[at : special.start()])
        at = special.start()
        if match := FORMULA.match(text, at):
            maths = convert_maths(formula_of(match))
            if match["display"] or match["bracketed"]:
                yield Piece(f"$ {maths.source} $", f"\n{maths.text}\n")
            else:
                yield Piece(
                    f"#box(${maths.source.strip()}$);" if len(maths.text) < 30 else f"${maths.source.strip()}$",
                    maths.text,
                )
            at = match.end()
        elif match := _TABULAR.match(text, at):
            yield _tabular(match["rows"])
            at = match.end()
        elif match := _COMMAND.match(text, at):
            piece, at = _command(match["name"], text, match.end())
            yield piece
        else:
            yield literal(text[at])
            at += 1
    yield _plain(text[at:])


def _command(name: str, text: str, at: int) -> tuple[Piece, int]:
    if name in _WRAPPERS or name.rstrip("*") in ("section", "subsection"):
        argument, at = _braced(text, at)
        inner = convert_prose(argument, latex=True)
        if name in _WRAPPERS:
            return Piece(f"#{_WRAPPERS[name]}[{inner.source}];", inner.text), at
        return Piece(f"#block(strong[{inner.source}]);", f"\n{inner.text}\n"), at
    if name in ("begin", "end"):
        environment, at = _braced(text, at)
        if environment not in _BLOCKS:
            raise TypesetError(f"can't typeset the environment {environment} here")
        return _PARAGRAPH, at
    if name in ("\\", "item"):
        return _LINE, at
    if character := symbol(name):
        return literal(character), at
    if text.startswith(("{", "["), at):
        raise TypesetError(f"unknown LaTeX command \\{name}")
    return literal(f"\\{name}"), at


def _braced(text: str, at: int) -> tuple[str, int]:
    """The content of the {group} that comes next, and where it ends."""
    depth, start = 0, len(text) - len(text[at:].lstrip())
    for brace in re.compile(r"\\.|[{}]").finditer(text, start) if text.startswith("{", start) else ():
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[start + 1 : brace.start()], brace.end()
    raise TypesetError(f"a {{group}} is missing or never closed, near {text[max(0, at - 12) : at + 20]!r}")


def _tabular(body: str) -> Piece:
    body = re.sub(r"\\hline|\\cline\s*\{[^{}]*\}|\\(?:top|mid|bottom)rule", " ", body)
    rows: list[list[str]] = [[]]
    depth = start = 0
    for mark in re.finditer(r"\\begin|\\end|\\.|[{}&]|\Z", body):
        depth += {"{": 1, r"\begin": 1, "}": -1, r"\end": -1}.get(mark[0], 0)
        if mark[0] == "" or (depth == 0 and mark[0] in ("&", "\\\\")):
            rows[-1].append(body[start : mark.start()].strip())
            start = mark.end()
            rows += [[]] * (mark[0] != "&")
    return _table([[_spanning_cell(cell) for cell in row] for row in rows if any(row)])


def _spanning_cell(text: str) -> tuple[int, Piece]:
    span = 1
    while match := re.match(r"\\multi(column|row)\s*(?:\[\w\])?", text):
        count, at = _braced(text, match.end())
        if match[1] == "column" and not (count.strip().isdecimal() and 0 < (span := int(count)) < 100):
            raise TypesetError(f"\\multicolumn can't span {count!r} columns")
        text = _braced(text, _braced(text, at)[1])[0].strip()
    return span, _cell(text, latex=True)


def _cell(text: str, latex: bool) -> Piece:
    """Long text is wrapped here, so that a table's natural width is the width it needs."""
    wrappable = not (latex and _SPECIAL.search(text))
    return convert_prose(
        textwrap.fill(text, _CELL_CHARACTERS, break_long_words=False, break_on_hyphens=False) if wrappable else text,
        latex,
    )


def _table(rows: list[list[tuple[int, Piece]]]) -> Piece:
    if not rows:
        raise TypesetError("a table has no rows")
    width = max(sum(span for span, _ in row) for row in rows)
    cells = [
        f"table.cell(colspan: {span})[{cell.source}]"
        for row in rows
        for span, cell in [*row, *[(1, Piece())] * (width - sum(span for span, _ in row))]
    ]
    text = "\n".join(" ".join(" ".join(cell.text for _, cell in row).split()) for row in rows)
    return Piece(f"#fitted(table(columns: {width}, {', '.join(cells)}));", f"\n{text}\n")
