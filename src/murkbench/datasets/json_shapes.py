"""Rows from the shapes that JSON files of questions and captions come in."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from murkbench.datasets.text import IMAGE_FILE, Record, json_records, to_record
from murkbench.errors import MurkbenchError

_LISTS_OF_ROWS = ("data", "questions", "annotations", "items", "examples", "samples", "rows")
_ASKERS, _ANSWERERS = ("human", "user"), ("gpt", "assistant")


def rows_of_json(values: list[tuple[int, Any]], notes: list[str]) -> list[Record]:
    """A list, JSON Lines, a list under a key such as `data`, rows by their ids, or captions by their images."""
    document = values[0][1] if len(values) == 1 else None
    records = _rows_of_object(document) if isinstance(document, dict) and document else None
    records = json_records(values) if records is None else records
    if not any("conversations" in record.fields for record in records):
        return records
    turns = [turn for record in records for turn in _turns(record)]
    if len(turns) > len(records):
        notes.append("each turn of a conversation is asked alone, without the turns before it")
    return turns


def _rows_of_object(document: dict[str, Any]) -> list[Record] | None:
    lists = [key for key in _LISTS_OF_ROWS if _is_rows(document.get(key))]
    if len(lists) > 1:
        raise MurkbenchError(f"it has rows under both {lists[0]!r} and {lists[1]!r}. Save each list in a file.")
    if lists and not document.keys() & {"image", "question"}:
        return [to_record(f"{lists[0]}[{index}]", row) for index, row in enumerate(document[lists[0]])]
    by_image = all(IMAGE_FILE.search(key) for key in document)
    if all(isinstance(row, dict) for row in document.values()):
        return [
            to_record(f"entry {key!r:.40}", {"image" if by_image else "id": key} | row) for key, row in document.items()
        ]
    if by_image:
        return [Record(f"entry {key!r:.40}", {"image": key, "captions": texts}) for key, texts in document.items()]
    return None


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _turns(record: Record) -> Iterator[Record]:
    """A row for each question of a LLaVA conversation."""
    fields = dict(record.fields)
    try:
        turns = [(turn["from"], str(turn["value"])) for turn in fields.pop("conversations")]
        pairs = list(zip(turns[::2], turns[1::2], strict=True))
    except (KeyError, TypeError, ValueError):
        pairs = []
    if not pairs or any(asker not in _ASKERS or answerer not in _ANSWERERS for (asker, _), (answerer, _) in pairs):
        raise MurkbenchError(
            f"{record.place}: `conversations` must be turns of human and gpt, each with from and value"
        )
    for number, ((_, question), (_, answer)) in enumerate(pairs, 1):
        own_id = {"id": f"{fields['id']}-{number}"} if len(pairs) > 1 and "id" in fields else {}
        yield Record(record.place, fields | own_id | {"question": _numbered(question), "answer": answer})


def _numbered(question: str) -> str:
    """A lone `<image>` at either end only marks that there is one. Others say where each goes."""
    if question.count("<image>") == 1 and (bare := re.sub(r"^\s*<image>|<image>\s*$", "", question)) != question:
        return bare
    numbers = itertools.count(1)
    return re.sub("<image>", lambda _: f"<image {next(numbers)}>", question)
