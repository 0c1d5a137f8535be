"""`murkbench pages`."""

import argparse
from pathlib import Path

from murkbench.cli.common import Commands, add_command
from murkbench.datasets.annotations import read_questions
from murkbench.datasets.inspection import inspect_images
from murkbench.engine.messages import warn
from murkbench.errors import MurkbenchError, located
from murkbench.pages.exercise import PageLayout
from murkbench.pages.typeset import render
from murkbench.settings import parse_yaml, validate
from murkbench.store.layout import slug
from murkbench.store.manifest import Manifest


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "pages", write_pages)
    parser.add_argument("questions", type=Path, metavar="QUESTIONS")
    parser.add_argument("-o", "--output", type=Path, default=Path("pages"), metavar="FOLDER")
    parser.add_argument("--limit", type=int, help="only the file's first N")
    parser.add_argument("--page", default="", help="as in a config, such as 'dpi: 100, crop: true'")


def write_pages(arguments: argparse.Namespace) -> None:
    """Render a question file's pages, each with its OCR reference, to look at."""
    with located("--page"):
        layout = validate(PageLayout, parse_yaml(f"{{{arguments.page}}}"))
    reading = read_questions(arguments.questions)
    items = [item for item in reading.items if item.exercise][: arguments.limit]
    if not items:
        raise MurkbenchError(f"{arguments.questions} names ready images, so there is nothing to render")
    typeset = inspect_images(items, arguments.questions.parent, Manifest(), True, reading.notes, layout)
    arguments.output.mkdir(parents=True, exist_ok=True)
    for item in typeset:
        assert item.page
        (arguments.output / f"{slug(item.id)}.png").write_bytes(render(item.page))
        (arguments.output / f"{slug(item.id)}.txt").write_text(f"{item.text}\n", "utf-8")
    print(f"Wrote {len(typeset):,} of {len(items):,} pages to {arguments.output}", flush=True)
    warn(reading.notes)
