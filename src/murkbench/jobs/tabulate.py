"""The tables, from stored statistics."""

from murkbench.analysis.collected import Collected
from murkbench.jobs.collect import collect
from murkbench.report.tidy import write_tables
from murkbench.store.layout import Layout
from murkbench.store.stamps import drafting
from murkbench.study.grid import Grid
from murkbench.study.inventory import Inventory
from murkbench.study.outputs import shown_cells, study_key


def tabulate(layout: Layout, grids: list[Grid], threads: int) -> None:
    """Write collected.json and tables/, of every cell whose scores are current."""
    (grid,) = grids
    inventory = Inventory(layout)
    shown = shown_cells(grid, inventory.is_scored)
    with drafting(layout, layout.tabulated, study_key(grid, inventory)) as draft:
        collect(layout, grid, shown, inventory.conflict_notes(shown)).save(draft.collected)
        # Read back, as a bundle's would be, so that both give the same bytes.
        write_tables(Collected.load(draft.collected), layout, draft)
    inventory.save()
