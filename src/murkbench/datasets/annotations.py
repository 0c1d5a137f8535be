"""Reads an annotation file in whichever format its content shows."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from murkbench.datasets import arrow_files
from murkbench.datasets.caption_formats import TOKEN_LINE, read_coco, read_karpathy, token_records
from murkbench.datasets.caption_tables import items_from_records
from murkbench.datasets.columns import Columns
from murkbench.datasets.delimited import delimited_records
from murkbench.datasets.items import Item, Reading, in_split, listing, refuse_repeated_ids
from murkbench.datasets.text import json_records, looks_like_json, parse_json_values, read_text, to_record
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.store.manifest import Manifest

# Each name a user may give, and the reader it means.
FORMATS = {
    "coco": "coco",
    "nocaps": "coco",
    "karpathy": "karpathy",
    "flickr_token": "flickr_token",
    "json": "json",
    "jsonl": "json",
    "blip": "json",
    "csv": "csv",
    "tsv": "csv",
    "parquet": "parquet",
}


def read_annotations(
    path: Path,
    format: str | None = None,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    manifest: Manifest | None = None,
) -> Reading:
    """The items of one split that have references, in the file's order."""
    if format is not None and format not in FORMATS:
        raise unknown("format", format, FORMATS)
    reader = FORMATS.get(format or "")
    notes: list[str] = []
    with located(path):
        if not path.exists():
            raise MurkbenchError("no such file")
        if reader == "parquet" or (reader is None and arrow_files.is_arrow(path)):
            files, split_is_chosen = arrow_files.data_files(path, split)
            split = None if split_is_chosen else split
            reader, items = "parquet", _read_arrow(files, columns or {}, manifest or Manifest(), notes)
        else:
            reader, items = _read_text_format(read_text(path, notes), reader, columns or {}, notes)
        items = _with_references(in_split(items, split, notes), notes)
        refuse_repeated_ids(items)
    return Reading(reader, items, notes)


def _read_arrow(files: list[Path], columns: Mapping[str, str], manifest: Manifest, notes: list[str]) -> list[Item]:
    records, embedded = arrow_files.arrow_records(files, columns, manifest)
    return [replace(item, embedded=embedded.get(item.image)) for item in items_from_records(records, columns, notes)]


def _read_text_format(
    text: str, reader: str | None, columns: Mapping[str, str], notes: list[str]
) -> tuple[str, list[Item]]:
    if reader in ("coco", "karpathy", "json") or (reader is None and looks_like_json(text)):
        values = parse_json_values(text)
        single = len(values) == 1 and isinstance(values[0][1], dict)
        document = to_record("the file", values[0][1]).fields if single else {}
        reader = reader or _json_format(document)
        if reader == "json":
            return reader, items_from_records(json_records(values), columns, notes)
        return reader, read_coco(document) if reader == "coco" else read_karpathy(document)
    first_line = text.lstrip().partition("\n")[0]
    if reader == "flickr_token" or (reader is None and TOKEN_LINE.fullmatch(first_line) and "\t" in first_line):
        return "flickr_token", items_from_records(token_records(text), {}, notes)

    def is_header(names: list[str]) -> bool:
        found = Columns(names, columns)
        return found.has("image") and found.has_captions()

    if not (records := delimited_records(text, is_header, notes)):
        raise MurkbenchError(
            f"found no rows under a header such as `image,caption`; line 1 is {first_line!r:.80}. "
            "Add that header, or name your columns with `columns: {image: NAME, references: NAME}`."
        )
    return "csv", items_from_records(records, columns, notes)


def _json_format(document: Mapping[str, object]) -> str:
    if not isinstance(images := document.get("images"), list):
        return "json"
    has_sentences = images and "sentences" in to_record("images[0]", images[0]).fields
    return "karpathy" if has_sentences else "coco"


def _with_references(items: list[Item], notes: list[str]) -> list[Item]:
    kept = [replace(item, references=tuple(filter(None, item.references))) for item in items]
    bare = [item.id for item in kept if not item.references]
    if len(bare) == len(items):
        raise MurkbenchError(f"it holds no captions{f' for {listing(bare)}' if bare else ''}")
    if blank := [item.id for item in items if "" in item.references and any(item.references)]:
        notes.append(f"blank captions of {len(blank):,} image(s) are left out: {listing(blank)}")
    if bare:
        notes.append(f"{len(bare):,} image(s) with no caption are left out: {listing(bare)}")
    return [item for item in kept if item.references]
