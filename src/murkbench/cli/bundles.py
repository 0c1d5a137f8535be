"""`murkbench export`, `murkbench figures` and `murkbench restore`."""

import argparse
import tempfile
from pathlib import Path

from murkbench.cli.common import Commands, add_command, find_config, readable_size, warn
from murkbench.errors import MurkbenchError
from murkbench.report.tidy import write_tables
from murkbench.store.layout import Layout
from murkbench.study import bundle
from murkbench.study.build import load_study
from murkbench.study.files import Files
from murkbench.study.outputs import drawing_versions, record_drawn


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "export", export)
    parser.add_argument("config", nargs="?", metavar="CONFIG")
    parser.add_argument("-o", "--output", type=Path, default=Path("bundle.zip"), metavar="BUNDLE.zip")
    for name, function, default in (("figures", figures, "the bundle's name"), ("restore", restore, "this folder")):
        parser = add_command(commands, name, function)
        parser.add_argument("bundle", type=Path, metavar="BUNDLE")
        parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help=f"by default {default}")


def export(arguments: argparse.Namespace) -> None:
    """Write a study's config, versions, responses and statistics into one file."""
    if arguments.output.suffix != ".zip":
        raise MurkbenchError(f"{arguments.output}: a bundle is a zip file, so name it *.zip")
    config, base = find_config(arguments.config)
    study, resolver = load_study(config, base)
    left_out = bundle.export(Files(study), config, resolver.base, resolver.named, arguments.output)
    warn(f"{name} is large or outside the study's folder, so keep it with the images" for name in left_out)
    print(f"Wrote {arguments.output} ({readable_size(arguments.output.stat().st_size)})")


def figures(arguments: argparse.Namespace) -> None:
    """Make every table and figure, and the report, again from a bundle. Needs no model, image or network."""
    from murkbench.report.publish import publish

    layout = Layout(arguments.output or arguments.bundle.with_suffix(""))
    if layout.lock.exists() or (layout.outputs() and not layout.drawn.exists()):
        raise MurkbenchError(f"{layout.root} holds other tables or figures. Name another folder with -o.")
    with tempfile.TemporaryDirectory() as folder:
        collected = bundle.unpack_statistics(arguments.bundle, Path(folder))
        layout.retire_outputs()
        record_drawn(layout)
        write_tables(collected, Path(folder), layout)
    publish(collected, layout)
    warn(
        f"the bundle was drawn with {name} {collected.versions.get(name)} and this is {version}, so bytes may differ"
        for name, version in drawing_versions().items()
        if collected.versions.get(name) != version
    )
    print(f"Wrote {layout.report}, {layout.tables} and {layout.figures}")


def restore(arguments: argparse.Namespace) -> None:
    """Unpack a bundle beside the images, so that a run pays only for what is new."""
    config, notes = bundle.restore(arguments.bundle, arguments.output or Path())
    warn(notes)
    print(f"Restored. `murkbench plan {config}` shows what a run would do.")
