"""`murkbench degrade` and `murkbench preview`."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from murkbench.cli.common import Commands, add_command
from murkbench.errors import MurkbenchError, located
from murkbench.images import Pixels, encode_png, load_image, resize
from murkbench.noises import degrade_with
from murkbench.noises.conditions import Condition
from murkbench.noises.definitions import NoiseCatalogue
from murkbench.report.preview import draw_preview
from murkbench.settings import named_entries
from murkbench.store.files import atomic_path
from murkbench.store.resolver import Resolver
from murkbench.study.config import Source, StudyConfig


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 12_000:
        raise argparse.ArgumentTypeError(f"expected a number of pixels from 1 to 12000, not {text!r}")
    return int(text)


def add_commands(commands: Commands) -> None:
    one, sheet = add_command(commands, "degrade", degrade), add_command(commands, "preview", preview)
    one.add_argument("--noise", required=True)
    one.add_argument("--level")
    one.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.png")
    sheet.add_argument("--noise", "--noises", help="comma-separated; else the config's, else all but the adversarial")
    sheet.add_argument("--level", "--levels", help="comma-separated; else the config's, else all")
    sheet.add_argument("--tile", type=_positive, default=256, help="longest side of each picture on the sheet")
    sheet.add_argument("-o", "--output", type=Path, default=Path("preview.png"), metavar="OUT.png")
    for parser in (one, sheet):
        parser.add_argument("image", metavar="IMAGE")
        parser.add_argument("--seed", type=int, help="the config's, else 0")
        parser.add_argument("--resize", type=_positive, help="longest side, before degrading")
        parser.add_argument("--config", type=Path, help="a study, for the noises that it defines")


def degrade(arguments: argparse.Namespace) -> None:
    """Degrade one image."""
    _, catalogue, seed = _context(arguments)
    image = resize(load_image(arguments.image), arguments.resize)
    _save(arguments.output, degrade_with(catalogue, image, arguments.noise, arguments.level, seed))


def preview(arguments: argparse.Namespace) -> None:
    """Draw one image under many noises and levels."""
    config, catalogue, seed = _context(arguments)
    datasets = list(config.datasets.values()) if config else []
    if arguments.noise:
        wanted = named_entries(arguments.noise.replace(" ", "").split(","))
    else:
        wanted = [entry for dataset in datasets for entry in named_entries(dataset.noises or [])]
    rows: dict[str, dict[str, Condition]] = {}
    for noise, levels in wanted or [(name, None) for name in catalogue.names() if not catalogue.is_costly(name)]:
        with located(noise):
            for condition in catalogue.conditions(noise, arguments.level.split(",") if arguments.level else levels):
                rows.setdefault(noise, {})[condition.level] = replace(condition, seed=seed)
    if not rows:
        raise MurkbenchError("name at least one noise other than clean")
    image = resize(load_image(arguments.image), arguments.resize or (datasets[0].resize if datasets else None))
    sheet = draw_preview(image, {noise: list(row.values()) for noise, row in rows.items()}, arguments.tile)
    _save(arguments.output, np.asarray(sheet))
    print(f"Wrote {arguments.output}")


def _context(arguments: argparse.Namespace) -> tuple[StudyConfig | None, NoiseCatalogue, int]:
    if arguments.output.suffix.lower() != ".png":
        raise MurkbenchError(f"{arguments.output}: the output is a lossless PNG, so name it *.png")
    if arguments.output.resolve() == Path(arguments.image).resolve():
        raise MurkbenchError(f"{arguments.output} is the input, and would be overwritten")
    config = Source.read(arguments.config).validated() if arguments.config else None
    resolver = Resolver(arguments.config.absolute().parent if config else Path.cwd())
    seed = (config.seed if config else 0) if arguments.seed is None else arguments.seed
    return config, NoiseCatalogue(resolver, config.noises if config else None), seed


def _save(path: Path, image: Pixels) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(encode_png(image))
