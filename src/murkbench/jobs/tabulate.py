"""The tables, from stored statistics."""

from murkbench.analysis.collected import Collected
from murkbench.jobs.collect import collect
from murkbench.report.tidy import write_tables
from murkbench.store.layout import Layout
from murkbench.study.grid import Grid
from murkbench.study.inventory import Inventory
from murkbench.study.outputs import shown_cells, study_key, write_stamp


def tabulate(layout: Layout, grids: list[Grid], threads: int) -> None:
    """Write collected.json and tables/, of every cell whose scores are current."""
    (grid,) = grids
    inventory = Inventory(layout)
    collect(layout, grid, shown_cells(grid, inventory.is_scored)).save(layout.collected)
    # Read back, as a bundle's would be, so that both give the same bytes.
    tables = write_tables(Collected.load(layout.collected), layout, layout)
    write_stamp(layout, layout.tabulated, study_key(grid, inventory), [layout.collected, *tables])
    inventory.save()
