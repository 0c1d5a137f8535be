"""Items from rows: one row per caption, or one row per image with all its captions."""

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import replace

from murkbench.datasets.columns import Columns
from murkbench.datasets.items import Item, listing
from murkbench.datasets.text import Record, scalar_text
from murkbench.errors import MurkbenchError, located


def caption_list(value: object) -> list[str]:
    """One caption or several, in a list or in a list that a dataframe wrote out as text."""
    if isinstance(value, str) and re.fullmatch(r"""\[\s*(['"].*['"]\s*)?\]""", value.strip(), re.DOTALL):
        value = _parse_list(value.strip())
    captions = []
    for caption in value if isinstance(value, list) else [value]:
        if isinstance(caption, dict):
            caption = caption.get("raw", caption.get("caption", caption))
        if caption is not None and not isinstance(caption, str):
            raise MurkbenchError(f"a caption must be text, not {caption!r:.60}")
        captions.append((caption or "").strip())
    return captions


def _parse_list(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        pass
    # NumPy prints a list without commas, which Python would join into one caption.
    strings = re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", text)
    if re.sub(r"[\s,]", "", text[1:-1]) != re.sub(r"[\s,]", "", "".join(strings)):
        raise MurkbenchError(f"this looks like a list of captions, but can't be read as one: {text:.60}")
    try:
        return [ast.literal_eval(string) for string in strings]
    except (SyntaxError, ValueError):
        raise MurkbenchError(f"a caption in this list is badly quoted: {text:.60}") from None


def items_from_records(records: list[Record], chosen: Mapping[str, str], notes: list[str]) -> list[Item]:
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    columns = Columns(names, chosen)
    image, captions = columns.find("image"), columns.captions()
    if image is None or not captions:
        lacking, role = ("image names", "image") if image is None else ("captions", "references")
        raise MurkbenchError(
            f"it holds no {lacking}: its fields are {', '.join(names) or 'none'}. "
            f"If one of them is the {lacking}, say so with `columns: {{{role}: NAME}}`."
        )
    identifier, split = columns.find("id"), columns.find("split")
    others = [name for name in names if name not in (image, identifier, split, *captions)]
    rows = []
    for record in records:
        with located(record.place):
            fields = record.fields
            if not (name := scalar_text(fields.get(image))):
                raise MurkbenchError(f"it has no {image!r}")
            references = [caption for column in captions for caption in caption_list(fields.get(column))]
            rows.append(
                Item(
                    id=scalar_text(fields.get(identifier or "")) or name,
                    image=name,
                    references=tuple(filter(None, references) if len(captions) > 1 else references),
                    split=scalar_text(fields.get(split or "")) or None,
                    metadata=plain_columns(fields, others),
                )
            )
    if all(len(row.references) <= 1 for row in rows):
        return _merge_by_image(rows, records, notes)
    return rows


def plain_columns(fields: Mapping[str, object], names: list[str]) -> dict[str, str]:
    values = {name: fields.get(name) for name in names}
    return {name: scalar_text(value) for name, value in values.items() if isinstance(value, str | int | float)}


def _merge_by_image(rows: list[Item], records: list[Record], notes: list[str]) -> list[Item]:
    groups: dict[str, list[Item]] = {}
    for row, record in zip(rows, records, strict=True):
        group = groups.setdefault(row.image, [])
        if group and row.split != group[0].split:
            raise MurkbenchError(f"{record.place}: {row.image} is in split {group[0].split} and in {row.split}")
        group.append(row)
    per_caption = {
        name
        for first, *rest in groups.values()
        for row in rest
        for name in first.metadata.keys() | row.metadata.keys()
        if first.metadata.get(name) != row.metadata.get(name)
    }
    if unexpected := sorted(per_caption - {"comment_number"}):
        notes.append(f"not kept, as they differ between one image's captions: the columns {listing(unexpected)}")
    ids_name_images = all(row.id == group[0].id for group in groups.values() for row in group)
    return [
        replace(
            group[0],
            id=group[0].id if ids_name_images else image,
            references=tuple(caption for row in group for caption in row.references),
            metadata={name: value for name, value in group[0].metadata.items() if name not in per_caption},
        )
        for image, group in groups.items()
    ]
