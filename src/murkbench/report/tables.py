"""CSV files that are safe in a spreadsheet, and tables for a terminal."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from murkbench.grouping import group_by
from murkbench.store.files import atomic_path

Text = dict[str, str]

# A spreadsheet would run such a cell as a formula. An apostrophe in front makes it text, and reading takes one off.
_FORMULA = re.compile(r"(?!-[\d.]+(?:e[-+]?\d+)?\Z)'*(?:\s*[-=+@]|[\t\r])")


@contextmanager
def csv_writer(path: Path, digits: int) -> Iterator[Callable[[Iterable[object]], None]]:
    """Gives a function that writes a line. Few digits hide the last bits, which differ between processors."""

    def written(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.{digits}g}" if abs(value) > 1e-300 else "0"
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        yield lambda line: writer.writerow(map(written, line))


def iterate_csv(path: Path) -> Iterator[Text]:
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield {name: text[1:] if text[:1] == "'" and _FORMULA.match(text) else text for name, text in row.items()}


def read_csv(path: Path) -> list[Text]:
    return list(iterate_csv(path))


def aligned(rows: Sequence[Sequence[object]], text_columns: int = 1) -> str:
    """Columns of text to the left, then numbers to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(width) if n < text_columns else cell.rjust(width)
            for n, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)


def grouped(rows: Iterable[Text], *columns: str) -> dict[tuple[str, ...], list[Text]]:
    return group_by(rows, lambda row: tuple(row[column] for column in columns))


def distinct(rows: Iterable[Text], column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows))


def number(row: Text, column: str = "value") -> float:
    return float(row[column] or "nan")


def readable_size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
