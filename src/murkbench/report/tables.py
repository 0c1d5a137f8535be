"""Tidy CSV files, and tables for a terminal."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from murkbench.store.files import write_text

SCORE_COLUMNS = (
    *("dataset", "task", "prompt", "model", "noise", "level", "metric", "value", "ci_low", "ci_high", "n"),
    *("signature", "level_rank", "params", "restoration", "prompt_noise"),
)
CELL_COLUMNS = (
    "dataset",
    "task",
    "prompt",
    "model",
    "noise",
    "level",
    "status",
    "n",
    "empty",
    "cut_off",
    "failed",
    "skipped",
)
STRENGTH_COLUMNS = ("dataset", "noise", "level", "level_rank", "params", "psnr", "ssim", "n")
MODEL_COLUMNS = ("model", "backend", "source", "revision", "key")

Row = Mapping[str, object]


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    # Ten digits hide the last bits, which differ between processors.
    writer.writerows({k: f"{v:.10g}" if isinstance(v, float) else v for k, v in row.items()} for row in rows)
    write_text(path, text.getvalue())


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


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


def grouped(rows: Iterable[dict[str, str]], *columns: str) -> dict[tuple[str, ...], list[dict[str, str]]]:
    groups: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in columns), []).append(row)
    return groups
