"""The figures, the tables for a paper and the report, from the tidy tables."""

from murkbench.analysis.collected import Collected
from murkbench.report.publish import publish
from murkbench.store.files import read_json
from murkbench.store.layout import Layout
from murkbench.study.outputs import write_stamp


def draw(layout: Layout, work: list[None], threads: int) -> None:
    """Write figures/, tables/paper/ and report.html."""
    files = publish(Collected.load(layout.stored(layout.collected.name)), layout)
    write_stamp(layout, layout.drawn, read_json(layout.tabulated)["study"], files)
