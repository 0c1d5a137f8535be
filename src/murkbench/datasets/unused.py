"""A column that looks like an image or a question, and that no request would hold, stops a study."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from murkbench.datasets.tables import Table
from murkbench.datasets.text import IMAGE_FILE, Record, scalar_text
from murkbench.errors import MurkbenchError

_IMAGE_NAME = re.compile(
    r"(?:\w+_)?(?:images?|imgs?|photos?|pictures?|pics?)(?:_?(?:\d+|url|link|src|paths?|files?|names?))?"
)
_QUESTION_NAME = re.compile(r"(?:question|query|prompt|instruction)s?(?:_?(?:\d+|text|str|[a-z]{2}(?<!id)(?<!no)))?")


def refuse_unused(table: Table, images: list[str], unused: Collection[str], notes: list[str]) -> None:
    """`images` are the columns that give the items' images, and `unused` those that would only be metadata."""
    for name in unused:
        filled = [record for record in table.records if record.fields.get(name) not in (None, "", [])]
        if not filled:
            continue
        remedy = f"or leave it out with `ignore_columns: [{name}]`."
        if _is_another_image(table, images, name, filled):
            wanted = f"[{', '.join([*images, name])}]" if images else name
            raise MurkbenchError(
                f"the column {name!r} looks like an image, and would not be sent. "
                f"Send it with `columns: {{image: {wanted}}}`, {remedy}"
            )
        if _QUESTION_NAME.fullmatch(name):
            if len(filled) > 1 and len({str(record.fields[name]) for record in filled}) == 1:
                notes.append(
                    f"the column {name!r} is the same in every row, and is not sent. `prompts` sets the prompt."
                )
                continue
            raise MurkbenchError(
                f"the column {name!r} looks like a question, and would not be asked. "
                f"Ask it with `columns: {{question: {name}}}`, {remedy}"
            )


def _is_another_image(table: Table, images: list[str], name: str, filled: list[Record]) -> bool:
    if name in table.embedded_columns:
        return True
    files = [record for record in filled if IMAGE_FILE.search(str(record.fields[name])[-40:].rstrip("']\""))]
    if not images:
        return 2 * len(files) > len(filled) or (
            bool(_IMAGE_NAME.fullmatch(name)) and not _is_flag(filled[0].fields[name])
        )
    # Beside an embedded image it is that image's name, and an address is where the image came from.
    if table.embedded_columns.intersection(images) or 2 * len(files) <= len(filled):
        return False
    return any(_names_another_file(record, name, images) for record in files)


def _names_another_file(record: Record, name: str, images: list[str]) -> bool:
    value = scalar_text(record.fields[name])
    used = [PurePosixPath(scalar_text(record.fields.get(image))).stem for image in images]
    return "://" not in value and not any(PurePosixPath(value).stem.endswith(stem) for stem in used)


def _is_flag(value: object) -> bool:
    """As in a column `has_image`."""
    return scalar_text(value).lower() in ("0", "1", "true", "false", "yes", "no")
