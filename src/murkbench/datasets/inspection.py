"""Decodes or typesets every image once, before any inference, to learn its digest and size."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from murkbench.datasets.arrow_files import embedded_images
from murkbench.datasets.items import Embedded, Item, listing
from murkbench.errors import MurkbenchError
from murkbench.images import decode_image, read_file
from murkbench.pages.exercise import PageLayout
from murkbench.pages.typeset import checked_size, compose
from murkbench.store.keys import digest_of
from murkbench.store.manifest import Manifest
from murkbench.threads import available_cores, map_ahead

_MOST_WORKERS = 8


def inspect_images(
    items: list[Item],
    folder: Path,
    manifest: Manifest,
    skip_unreadable: bool,
    notes: list[str],
    layout: PageLayout | None = None,
) -> list[Item]:
    workers = min(available_cores(), _MOST_WORKERS)
    places = {(item.embedded.file, item.embedded.column) for item in items if item.embedded}
    in_files = {place: _embedded_facts(Path(place[0]), place[1], manifest, workers) for place in places}

    def inspect(item: Item) -> Item | str:
        try:
            if item.exercise or item.page:
                return typeset_item(item, layout or PageLayout(), manifest)
            if isinstance(item.embedded, Embedded):
                facts = in_files[item.embedded.file, item.embedded.column][item.embedded.row]
            else:
                file = _find(folder, item.image)
                item = replace(item, file=str(file))
                facts = manifest.recall("image", file, lambda: _facts(read_file(file)))
        except MurkbenchError as error:
            facts = {"fault": str(error)}
        return f"{item.image or item.id}: {facts['fault']}" if "fault" in facts else replace(item, **facts)

    results = list(map_ahead(inspect, items, workers, ahead=64))
    readable = [result for result in results if isinstance(result, Item)]
    faults = sorted(result for result in results if isinstance(result, str))
    if faults and not (skip_unreadable and readable):
        has_files = any(item.image for item in items)
        what = f"images in {folder} can't be read" if has_files else "questions can't be typeset"
        hint = "Is `images` the right folder?" if has_files else "Is `page` large enough?"
        advice = "Mend them, or set `skip_unreadable: true`." if readable else hint
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise MurkbenchError(f"{len(faults):,} of {len(items):,} {what}:{lines}\n{advice}")
    if faults:
        notes.append(f"skipped {len(faults):,} unreadable item(s): {listing(faults, most=len(faults))}")
    return readable


def typeset_item(item: Item, layout: PageLayout, manifest: Manifest) -> Item:
    """The item with its exercise turned into a page. One without an exercise comes back as it is."""
    if item.exercise is None:
        return item
    page, text, choices = compose(item.exercise, layout)
    width, height = manifest.remember(f"page:{page.digest}:{layout.height}", lambda: checked_size(page))
    return replace(
        item, exercise=None, page=page, text=text, choices=choices, digest=page.digest, width=width, height=height
    )


def _find(folder: Path, name: str) -> Path:
    """Lists such as BLIP's put a folder before each name, which `images` may already end in."""
    relative = PurePosixPath(name.replace("\\", "/"))
    file = folder / relative
    if not file.exists() and relative.parent.name == folder.name:
        return folder / relative.name
    return file


def _embedded_facts(file: Path, column: str, manifest: Manifest, workers: int) -> list[dict[str, Any]]:
    def inspect_all() -> list[dict[str, Any]]:
        return list(map_ahead(_facts, (data for _, data in embedded_images(file, column)), workers))

    return manifest.recall(f"images of {column}", file, inspect_all)


def _facts(data: bytes) -> dict[str, Any]:
    try:
        height, width = decode_image(data).shape[:2]
    except MurkbenchError as error:
        return {"fault": str(error)}
    return {"digest": digest_of(data), "width": width, "height": height}
