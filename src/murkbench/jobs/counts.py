"""Counts of empty, cut-off and failed responses, and the check that all models saw the same pixels."""

from collections import Counter

from murkbench.analysis.collected import Row
from murkbench.store.parquet import read_columns
from murkbench.study.plan import Plan


def count_responses(plan: Plan, warnings: list[str]) -> list[Row]:
    """The rows of cells.csv."""
    study, reported = plan.study, set(plan.reported)
    rows = [study.labels(cell) | {"repeat": cell.repeat, "status": "not run"} for cell in study.cells]
    totals: dict[tuple[str, str], Counter[str]] = {}
    by_condition: dict[tuple[str, int], list[int]] = {}
    for index in sorted(reported):
        by_condition.setdefault((study.cells[index].dataset, study.cells[index].condition), []).append(index)
    for indices in by_condition.values():
        first_seen: dict[str, str] = {}
        for index in indices:
            cell, row = study.cells[index], rows[index]
            dataset = study.datasets[cell.dataset]
            responses, _ = read_columns(plan.stored(plan.files.responses(cell)))
            pixels = zip(responses["id"], responses["pixels"], strict=True)
            if changed := sum(digest != first_seen.setdefault(item, digest) for item, digest in pixels):
                warnings.append(
                    f"PIXELS DIFFER: under {row['noise']} {row['level']}, {changed} of {cell.dataset}'s images were "
                    f"not the same for {cell.model} as for {study.cells[indices[0]].model}. They were made again with "
                    "another library, processor or unseeded randomness, so these cells are not a paired comparison."
                )
            counts = {
                "n": len(responses["id"]),
                "empty": sum(not text.strip() for text in responses["text"]),
                "cut_off": sum(responses["cut_off"]),
                "failed": len(dataset.items) - len(responses["id"]),
            }
            totals.setdefault((cell.dataset, cell.model), Counter()).update(counts)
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
    return rows
