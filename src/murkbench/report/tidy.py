"""The tidy tables: written from the analyses, and read back a block at a time."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from murkbench.analysis.collected import Block, Collected, Row
from murkbench.analysis.columns import ALWAYS_WRITTEN, COLUMNS
from murkbench.analysis.strength import psnr
from murkbench.analysis.tables import analyse, stored_in
from murkbench.noises.conditions import ALL, CLEAN, NONE
from murkbench.report.tables import Text, csv_writer, grouped, iterate_csv
from murkbench.store.files import write_text
from murkbench.store.layout import Layout

PLAIN = {"restoration": NONE, "prompt_noise": NONE}


def write_tables(collected: Collected, statistics: Layout, layout: Layout) -> None:
    """Write the tidy tables into `layout`. The collected paths count from `statistics`."""
    with ExitStack() as stack:

        @functools.cache
        def writer(name: str) -> Callable[[Iterable[object]], None]:
            write = stack.enter_context(csv_writer(layout.table(name), digits=10 if name in ALWAYS_WRITTEN else 6))
            write(COLUMNS[name])
            return write

        for name in ALWAYS_WRITTEN:
            writer(name)
        for name, row in itertools.chain(_facts(collected), analyse(collected, stored_in(statistics))):
            writer(name)(map(row.get, COLUMNS[name]))
        write_text(layout.warnings, "".join(f"{warning}\n" for warning in collected.warnings))


def _facts(collected: Collected) -> Iterator[tuple[str, Row]]:
    yield from (("models", row) for row in collected.models)
    yield from (("cells", row) for row in collected.counts)
    for row in collected.strength:
        yield "strength", row | {"psnr": psnr(row["squared_error"]) if "squared_error" in row else None}


@dataclass(frozen=True)
class View:
    """A block with its rows of every table."""

    collected: Collected
    block: Block
    tables: dict[str, list[Text]]

    def rows(self, table: str, **wanted: str | None) -> list[Text]:
        return [row for row in self.tables.get(table, []) if all(row[name] == text for name, text in wanted.items())]

    def lead_rows(self, table: str, **wanted: str | None) -> list[Text]:
        return self.rows(table, metric=self.block.lead, **wanted)

    def on_curves(self, rows: list[Text]) -> list[Text]:
        """Without blank, restorations, prompt noise and a factorial design's combinations."""
        conditions = {(CLEAN, "0"), *(cell.place[1:3] for cell in self.block.cells if cell.on_curve)}
        return [row for row in rows if (row["noise"], row["level"]) in conditions and PLAIN.items() <= row.items()]

    @property
    def title(self) -> str:
        return "{dataset}: {task}, prompt {prompt}".format(**self.block.labels)

    def items(self, rows: list[Text] | None = None) -> str:
        """How many items are behind the rows, or behind the findings. Failed requests make that vary."""
        rows = [*self.rows("scores"), *self.lead_rows("noises")] if rows is None else rows
        counts = [int(row["n"]) for row in rows] or [0]
        return " to ".join(dict.fromkeys(f"{count:,}" for count in (min(counts), max(counts)))) + " items"

    @property
    def outputs(self) -> list[str]:
        return [output for metric in self.block.metrics for output in metric.outputs]

    @property
    def headline(self) -> list[str]:
        """The outputs that are drawn, the lead first."""
        shown = [self.block.lead] if self.block.lead else []
        for spec in self.block.metrics:
            shown += self.block.kind(spec).shown(spec.outputs)
        return list(dict.fromkeys(shown))

    def direction(self, output: str) -> int:
        spec = next(spec for spec in self.block.metrics if output in spec.outputs)
        return self.block.kind(spec).direction(output)


def read_views(collected: Collected, layout: Layout) -> list[View]:
    views = {tuple(block.labels.values()): View(collected, block, {}) for block in collected.blocks}
    for name in _READ_BACK:
        path = layout.stored(layout.name(layout.table(name)))
        rows = iterate_csv(path) if path.exists() else iter(())
        if name == "comparisons":
            # Most of this large table is in no figure.
            rows = (row for row in rows if not row["other_model"] or row["noise"] in (ALL, CLEAN))
        for labels, own in grouped(rows, "dataset", "task", "prompt").items():
            views[labels].tables[name] = own
    return list(views.values())


_READ_BACK = (
    *("scores", "comparisons", "robustness", "thresholds", "noises", "ranking", "size", "correlations", "deltas"),
    *("breakdowns", "effects", "restoration", "prompt_noise", "floor", "repeats"),
)
