"""Prediction shards from the journal, with no model."""

from murkbench.errors import MurkbenchError
from murkbench.grouping import group_by
from murkbench.store.layout import Layout
from murkbench.store.predictions import write_predictions
from murkbench.study.cell import Shard
from murkbench.study.inventory import Inventory


def assemble(layout: Layout, shards: list[Shard], threads: int) -> None:
    """Write prediction shards."""
    inventory = Inventory(layout, remembering=False)
    for cell, own in group_by(shards, lambda shard: shard.cell).items():
        absent = 0
        for shard in own:
            lines = inventory.journal_lines(shard)
            absent += len(shard.rows) - len(lines)
            # A shard with a tolerated failure stays missing, so the next run asks for that request again.
            if len(lines) == len(shard.rows):
                write_predictions(layout.root / shard.name, lines)
            else:
                (layout.root / shard.name).unlink(missing_ok=True)
        if absent > cell.tolerated_failures:
            labels = cell.labels
            raise MurkbenchError(
                f"{labels.model} has no answer for {absent} of {labels.dataset}'s items under {labels.noise} "
                f"{labels.level}. The next run asks only for those."
            )
