"""Prediction shards: JSON Lines of raw responses, one line per item."""

import json
from collections.abc import Iterable
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.store.files import FORMAT, check_format, write_text
from murkbench.store.journal import Answer


def write_predictions(path: Path, answers: Iterable[tuple[str, Answer]]) -> None:
    records = ({"id": item_id, **answer.to_record(), "format": FORMAT} for item_id, answer in answers)
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))


def read_predictions(path: Path, item_ids: list[str]) -> list[Answer]:
    damaged = MurkbenchError(f"{path} is damaged. Delete it and run again; it is rebuilt from the journal.")
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
    except ValueError:
        raise damaged from None
    for record in records:
        check_format(path, record.get("format"))
    if [record["id"] for record in records] != item_ids:
        raise damaged
    return [Answer.from_record(record) for record in records]
