"""`murkbench score`."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from murkbench.analysis.intervals import estimate
from murkbench.analysis.options import AnalysisOptions
from murkbench.analysis.resampling import Resampling
from murkbench.cli.common import Commands, add_command, warn
from murkbench.datasets.annotations import read_annotations
from murkbench.datasets.inspection import inspect_images
from murkbench.datasets.items import Item
from murkbench.datasets.originals import Originals
from murkbench.datasets.predictions import read_prediction_records
from murkbench.datasets.selection import with_ids
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.base import Corpus, MetricSpec
from murkbench.metrics.resolution import choose_metrics, preflight, resolve_metrics
from murkbench.metrics.scoring import Scorer, tokenizer_of
from murkbench.metrics.tokenizers import Tokenizer, automatic_tokenizer
from murkbench.report.tables import aligned
from murkbench.settings import parse_yaml
from murkbench.store.files import write_text
from murkbench.store.manifest import Manifest
from murkbench.store.resolver import Resolver
from murkbench.tasks import TASKS, find_task
from murkbench.tasks.base import Task


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "score", score)
    parser.add_argument("task", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("predictions", type=Path, metavar="PREDICTIONS")
    parser.add_argument("--metrics", help="as in a config: bleu,cider or 'bleu,similarity: {references: max}'")
    parser.add_argument("--references", type=Path, help="an annotation file, for predictions without references")
    parser.add_argument("--images", type=Path, help="the folder of the images, for clip_score")
    parser.add_argument("--tokenizer", choices=["auto", "ptb", "nltk"], default="auto")
    parser.add_argument("--cleaning", help="none, default or strict; captions get none unless asked, the rest default")
    parser.add_argument("--seed", type=int, default=0, help="of the intervals")
    parser.add_argument("--items", type=Path, metavar="OUT.jsonl", help="write each item's scores here")
    parser.add_argument("--json", action="store_true")


def score(arguments: argparse.Namespace) -> None:
    """Score predictions made elsewhere."""
    task = find_task(arguments.task)
    cleaning = arguments.cleaning or task.cleaning_elsewhere
    if cleaning not in task.cleanings:
        raise unknown("cleaning", cleaning, task.cleanings)
    if arguments.items and arguments.items.resolve() == arguments.predictions.resolve():
        raise MurkbenchError(f"--items would overwrite {arguments.predictions}")
    warnings: list[str] = []
    items, raw = _read(task, arguments, warnings)
    specs = _specs(task, arguments)
    if any(task.metric(spec.name).needs_images for spec in specs):
        if arguments.images is None or not all(item.image for item in items):
            raise MurkbenchError("this metric needs --images, and each item's `image` or --references")
        items = inspect_images(items, arguments.images, Manifest(), False, warnings)
    predictions = [task.clean(cleaning, text) for text in raw]
    lines: list[dict[str, Any]] = [{"id": item.id} for item in items]
    metrics = {}
    resampling = Resampling(range(len(items)), abs(arguments.seed), AnalysisOptions().resamples)
    with tempfile.TemporaryDirectory() as cache:
        corpus = Corpus(items, Tokenizer(tokenizer_of(specs)), Path(cache), Originals(None).load)
        with Scorer(corpus, task.metrics) as scorer:
            for spec in specs:
                metric = task.metric(spec.name)
                statistics, notes = scorer.statistics(spec, predictions)
                warnings += notes
                estimates, per_item = estimate(metric, statistics, resampling), metric.aggregate(statistics, 1)
                for line, details in zip(lines, scorer.details(spec, predictions), strict=True):
                    line |= details
                for output in spec.outputs:
                    metrics[output] = {name: estimates[output][name] for name in ("value", "ci_low", "ci_high")}
                    metrics[output]["signature"] = task.signature(spec, cleaning)
                    for line, value in zip(lines, per_item[output].tolist(), strict=True):
                        line[output] = value
    if arguments.items:
        write_text(arguments.items, "".join(json.dumps(line) + "\n" for line in lines))
    if arguments.json:
        print(json.dumps({"n": len(items), "metrics": metrics, "warnings": warnings}, indent=2), flush=True)
    else:
        print(f"{len(items):,} items\n{_table(metrics)}", flush=True)
    warn(warnings)


def _read(task: Task, arguments: argparse.Namespace, warnings: list[str]) -> tuple[list[Item], list[str]]:
    reading = read_annotations(arguments.references) if arguments.references else None
    with located(arguments.predictions):
        lines = read_prediction_records(arguments.predictions, warnings)
        if reading:
            items = with_ids(reading.items, [item_id for item_id, _, _ in lines])
            if not all(map(task.truth, items)):
                raise MurkbenchError(f"--references reads captions. For {task.name}, put the truth on each line.")
            if unanswered := len(reading.items) - len(items):
                warnings.append(f"{unanswered:,} items of {arguments.references} have no prediction and are not scored")
        else:
            items = []
            for item_id, _, record in lines:
                with located(record.place):
                    items.append(task.read_item(item_id, record))
    return items, [prediction for _, prediction, _ in lines]


def _specs(task: Task, arguments: argparse.Namespace) -> list[MetricSpec]:
    with located("--metrics"):
        written = parse_yaml(f"[{arguments.metrics}]") if arguments.metrics else list(task.default_metrics)
        chosen = choose_metrics(written, task.metrics)
    tokenizer = automatic_tokenizer if arguments.tokenizer == "auto" else lambda: str(arguments.tokenizer)
    specs = resolve_metrics(chosen, Resolver(Path.cwd()), tokenizer)
    for spec in specs:
        preflight(task.metric(spec.name), spec)
    return specs


def _table(metrics: dict[str, dict[str, Any]]) -> str:
    rows = [["metric", "value", "95% interval", "signature"]]
    for name, entry in metrics.items():
        interval = "" if entry["ci_low"] is None else f"{entry['ci_low']:.4f} to {entry['ci_high']:.4f}"
        rows.append([name, f"{entry['value']:.4f}", interval, entry["signature"]])
    return aligned(rows, text_columns=4)
