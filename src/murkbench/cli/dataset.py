"""`murkbench dataset`."""

import argparse
import json
from collections import Counter
from pathlib import Path

from murkbench.cli.common import Commands, add_command
from murkbench.datasets.annotations import FORMATS
from murkbench.datasets.items import Item, Reading, listing
from murkbench.datasets.questions import holds_questions, read_questions
from murkbench.engine.messages import warn
from murkbench.store.resolver import Resolver
from murkbench.study.sources import read_source

_ITEMS_SHOWN = 3


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "dataset", show_dataset)
    parser.add_argument("annotations", type=Path, metavar="ANNOTATIONS")
    parser.add_argument("--split")
    parser.add_argument(
        "--format", help=f"one of {', '.join(FORMATS)}, questions, or FILE.py:NAME; detected if not given"
    )
    parser.add_argument("--columns", default="", metavar="ROLE=NAME,…", help="such as image=photo,references=text")
    parser.add_argument("--json", action="store_true", help="print every item, as JSON Lines")


def show_dataset(arguments: argparse.Namespace) -> None:
    """Show how an annotation or question file is read. The images need not be there."""
    columns = dict(pair.partition("=")[::2] for pair in arguments.columns.split(",") if pair)
    if arguments.format == "questions" or (
        not arguments.format and not columns and holds_questions(arguments.annotations)
    ):
        reading = read_questions(arguments.annotations, arguments.split, columns)
    else:
        reading = read_source(arguments.annotations, arguments.format, arguments.split, columns, Resolver(Path.cwd()))
    if arguments.json:
        for item in reading.items:
            others = {**({"split": item.split} if item.split else {}), **item.metadata}
            print(
                json.dumps(
                    {"id": item.id, "image": item.image, "references": item.references}
                    | _question_fields(item)
                    | others
                )
            )
    else:
        print(_overview(reading), flush=True)
    warn(reading.notes)


def _question_fields(item: Item) -> dict[str, object]:
    passage, question = (item.exercise.passage, item.exercise.question) if item.exercise else ("", item.question)
    answer = item.answers[0] if len(item.answers) == 1 else item.answers
    fields = {"passage": passage, "question": question, "choices": item.choices, "answer": answer, "text": item.text}
    return {name: value for name, value in fields.items() if value}


def _overview(reading: Reading) -> str:
    items = reading.items
    counts = sorted({len(item.references) for item in items})
    each = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    lines = [
        f"format: {reading.format}",
        f"items: {len(items):,}" + (f", with {each} reference(s) each" if each else ""),
    ]
    columns = {"split": Counter(item.split for item in items if item.split)}
    for item in items:
        for name in item.metadata:
            columns.setdefault(name, Counter())[item.column(name)] += 1
    for name, values in columns.items():
        if values:
            lines.append(f"{name}: {listing([f'{value} ({count:,})' for value, count in values.most_common()], 5)}")
    for item in items[:_ITEMS_SHOWN]:
        lines += ["", f"id {item.id}" + (f", image {item.image}" if item.image else "")]
        lines += [f"  {reference}" for reference in item.references]
        lines += [f"  {name}: {value!s:.200}" for name, value in _question_fields(item).items()]
    return "\n".join(lines)
