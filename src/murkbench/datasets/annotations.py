"""Reads a dataset's file in whichever format its content shows, as captions or as questions."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

from murkbench.datasets.caption_formats import read_coco, read_karpathy
from murkbench.datasets.caption_tables import items_from_table
from murkbench.datasets.columns import Columns
from murkbench.datasets.items import Item, Reading, in_split, listing, refuse_repeated_ids
from murkbench.datasets.questions import holds_questions, question_items
from murkbench.datasets.tables import Options, Table, read_table
from murkbench.datasets.text import scalar_text
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.store.manifest import Manifest

Kind = Literal["captions", "questions"]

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
    "xlsx": "csv",
    "parquet": "parquet",
}


def read_annotations(
    path: Path, format: str | None = None, split: str | None = None, columns: Mapping[str, str] | None = None
) -> Reading:
    return read_dataset(path, Options(format, split=split, columns=columns or {}), Manifest())


def read_questions(path: Path) -> Reading:
    return read_dataset(path, Options(), Manifest(), "questions")


def read_dataset(
    path: Path,
    options: Options,
    manifest: Manifest,
    kind: Kind | None = None,
    answers: Path | None = None,
    image_subset: str | None = None,
) -> Reading:
    """The items of one split, in the file's order. Without a `kind`, the columns decide.

    `answers` is a file with the answers to this one's questions, and `image_subset` a subset with their images.
    """
    if options.format is not None and options.format not in FORMATS:
        raise unknown("format", options.format, FORMATS)
    options = replace(options, format=FORMATS.get(options.format or ""))
    notes: list[str] = []
    with located(path):
        table = read_table(path, options, manifest, notes)
        if image_subset:
            _join_images(table, read_table(path, replace(options, subset=image_subset), manifest, notes))
        is_captions = table.format in ("coco", "karpathy", "flickr_token")
        if not is_captions and (kind == "questions" or (kind is None and holds_questions(table, options))):
            if answers := answers or _answers_beside(path, table, options, notes):
                with located(answers):
                    _join_answers(table, read_table(answers, Options(), manifest, notes), notes)
            format, items = question_items(table, options, path.stem, notes)
            items = _of_split(items, table, options.split, notes)
        else:
            format, items = table.format, _caption_items(table, options, notes)
            items = _with_references(_of_split(items, table, options.split, notes), notes)
        refuse_repeated_ids(items)
    if table.embedded:
        items = [
            item.with_pictures(replace(p, embedded=table.embedded.get(p.image)) for p in item.pictures)
            for item in items
        ]
    return Reading(format, items, notes, table.names)


def _of_split(items: list[Item], table: Table, split: str | None, notes: list[str]) -> list[Item]:
    """Files that are named for a split may hold others too, as Flickr30k's do."""
    if not table.split_is_chosen:
        return in_split(items, split, notes)
    kept = [item for item in items if item.split == split]
    if kept and len(kept) < len(items):
        notes.append(
            f"the `split` column marks {len(kept):,} of the {len(items):,} rows as {split}, and only those are used"
        )
    if not kept and len({item.split for item in items}) > 1:
        return in_split(items, split, notes)
    return kept or items


def _caption_items(table: Table, options: Options, notes: list[str]) -> list[Item]:
    if table.format in ("coco", "karpathy"):
        return read_coco(table.document) if table.format == "coco" else read_karpathy(table.document)
    return items_from_table(table, options.columns, notes)


def _answers_beside(path: Path, table: Table, options: Options, notes: list[str]) -> Path | None:
    """VQAv2 keeps its answers in a second file, named after the first."""
    if "question_id" not in table.names or Columns(table.names, options.columns).has("answer") or path.is_dir():
        return None
    beside = path.with_name(path.name.replace("OpenEnded_", "").replace("questions", "annotations"))
    if beside == path or not beside.is_file():
        return None
    notes.append(f"the answers are taken from {beside.name}")
    return beside


def _join_answers(questions: Table, answers: Table, notes: list[str]) -> None:
    if "question_id" not in set(questions.names) & set(answers.names):
        raise MurkbenchError("to be joined, the questions and the answers both need a `question_id`")
    by_id = {scalar_text(record.fields.get("question_id")): record.fields for record in answers.records}
    ids = [scalar_text(record.fields.get("question_id")) for record in questions.records]
    if len(by_id) < len(answers.records):
        raise MurkbenchError("a `question_id` appears twice")
    if lacking := [name for name in ids if name not in by_id]:
        raise MurkbenchError(f"it has no answers to {len(lacking):,} of the questions: {listing(lacking)}")
    if spare := len(by_id.keys() - ids):
        notes.append(f"{spare:,} answers are to questions that the file of questions lacks")
    for name, record in zip(ids, questions.records, strict=True):
        record.fields.update(by_id[name] | record.fields)


def _join_images(questions: Table, images: Table) -> None:
    """GQA keeps each image once, in a subset of its own, under an `id`."""
    if not {"id", "image"} <= set(images.names):
        raise MurkbenchError(f"`image_subset` needs the columns id and image, and has {', '.join(images.names)}")
    for fields in (record.fields for record in images.records):
        if fields["image"] in images.embedded:
            questions.embedded[scalar_text(fields["id"])] = images.embedded[fields["image"]]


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
