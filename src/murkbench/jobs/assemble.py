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
        for _, shard in of_cell:
            rows = dataset.rows(shard)
            if absent := sum(items[row] not in answers for row in rows):
                raise MurkbenchError(f"{journal} lacks {absent} answer(s) that it should have. Run again.")
            pairs = ((dataset.items[row].id, answers[items[row]]) for row in rows)
            write_predictions(plan.files.predictions(cell, shard), pairs)
