"""Counts of empty, cut-off and failed responses, and the check that all models saw the same pixels."""

from collections import Counter

from murkbench.analysis.collected import Row
from murkbench.grouping import group_by
from murkbench.store.layout import Layout
from murkbench.store.parquet import read_columns
from murkbench.study.cell import Cell
from murkbench.study.grid import condition_of


def count_responses(layout: Layout, cells: list[Cell], shown: list[Cell], warnings: list[str]) -> list[Row]:
    """The rows of cells.csv."""
    rows = {cell: cell.labels._asdict() | {"repeat": cell.repeat, "status": "not run"} for cell in cells}
    totals: dict[tuple[str, str], Counter[str]] = {}
    for alike in group_by(shown, condition_of).values():
        first_seen: dict[str, str] = {}
        for cell in alike:
            row, dataset = rows[cell], cell.dataset
            responses = read_columns(layout.stored(cell.responses), ["id", "text", "cut_off", "pixels"])
            pixels = zip(responses["id"], responses["pixels"], strict=True)
            if changed := sum(digest != first_seen.setdefault(item, digest) for item, digest in pixels):
                warnings.append(
                    f"PIXELS DIFFER: under {row['noise']} {row['level']}, {changed} of {dataset.name}'s images were "
                    f"not the same for {cell.model.name} as for {alike[0].model.name}. They were made again with "
                    "another library, processor or unseeded randomness, so these cells are not a paired comparison."
                )
            counts = {
                "n": len(responses["id"]),
                "empty": sum(not text.strip() for text in responses["text"]),
                "cut_off": sum(responses["cut_off"]),
                "failed": len(dataset.items) - len(responses["id"]),
            }
            totals.setdefault((dataset.name, cell.model.name), Counter()).update(counts)
            row |= {"status": "done", **counts, "skipped": dataset.skipped}
    for (name, model), total in totals.items():
        if total["empty"] or total["cut_off"]:
            warnings.append(
                f"{name}: of {model}'s {total['n']:,} responses, {total['empty']:,} are empty and "
                f"{total['cut_off']:,} were cut off at `max_tokens` (see cells.csv)"
            )
        if total["failed"]:
            warnings.append(
                f"{name}: {total['failed']:,} of {model}'s requests failed, as `tolerate_failures` allows. "
                "They are in no score (see cells.csv), and the next run asks for them again."
            )
    return list(rows.values())
