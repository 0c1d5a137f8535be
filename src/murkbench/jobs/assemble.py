"""Prediction shards from the journal, with no model."""

import itertools

from murkbench.errors import MurkbenchError
from murkbench.store.journal import read_journal
from murkbench.store.predictions import write_predictions
from murkbench.study.plan import Plan


def assemble(plan: Plan, target: str, threads: int) -> None:
    """Write one model's missing prediction shards."""
    shards = list(plan.assembly.values())[int(target)]
    for index, of_cell in itertools.groupby(shards, key=lambda pair: pair[0]):
        cell = plan.study.cells[index]
        dataset, journal = plan.study.datasets[cell.dataset], plan.files.journal(cell)
        answers, items = read_journal(journal), plan.files.request_items(cell)
        absent = 0
        for _, shard in of_cell:
            rows = dataset.rows(shard)
            pairs = [(dataset.items[row].id, answers[items[row]]) for row in rows if items[row] in answers]
            absent += len(rows) - len(pairs)
            # A shard with a tolerated failure stays missing, so the next run asks for that request again.
            if len(pairs) == len(rows):
                write_predictions(plan.files.predictions(cell, shard), pairs)
        if absent > plan.study.tolerated_failures(cell):
            condition = plan.study.condition(cell)
            raise MurkbenchError(
                f"{cell.model} has no answer for {absent} of {cell.dataset}'s items under {condition.noise} "
                f"{condition.level}. The next run asks only for those."
            )
