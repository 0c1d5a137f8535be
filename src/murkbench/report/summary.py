"""The short table of scores at the end of a run."""

from collections.abc import Collection
from statistics import fmean

from murkbench.noises.conditions import CLEAN
from murkbench.report.tables import aligned, grouped

_MOST_LINES = 30


def summarise(rows: list[dict[str, str]], headline: Collection[tuple[str, str]]) -> str:
    """`rows` are those of scores.csv, and `headline` the (task, metric) pairs to show."""
    shown = [row for row in rows if (row["task"], row["metric"]) in headline]
    brief = len(grouped(shown, "dataset", "task", "prompt", "model", "noise", "level")) > _MOST_LINES
    blocks = []
    for (dataset, task, prompt), block in grouped(shown, "dataset", "task", "prompt").items():
        metrics = list(dict.fromkeys(row["metric"] for row in block))
        lines: dict[tuple[str, str], dict[str, list[float]]] = {}
        for row in block:
            degraded = "degraded (mean)" if brief else f"{row['noise']} {row['level']}"
            line = lines.setdefault((row["model"], CLEAN if row["noise"] == CLEAN else degraded), {})
            line.setdefault(row["metric"], []).append(float(row["value"]))
        table = [[*names, *(f"{fmean(line[metric]):.3f}" for metric in metrics)] for names, line in lines.items()]
        title = f"{dataset}: {task}, prompt {prompt}, {block[0]['n']} items"
        blocks.append(f"{title}\n{aligned([['model', 'condition', *metrics], *table], text_columns=2)}")
    return "\n\n".join(blocks)
