"""Prediction shards: JSON Lines of raw responses, one line per item."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from murkbench.errors import MurkbenchError
from murkbench.store.files import FORMAT, atomic_path, check_format
from murkbench.store.journal import Answer
from murkbench.store.keys import KEY_LENGTH


def prediction_line(item_id: str, answer: Answer) -> bytes:
    return json.dumps({"id": item_id, **answer.to_record(), "format": FORMAT}).encode()


def write_predictions(path: Path, lines: Iterable[bytes]) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(b"".join(line + b"\n" for line in lines))


def parse_predictions(path: Path, lines: list[bytes], item_ids: list[str]) -> list[Answer]:
    damaged = MurkbenchError(f"{path} is damaged. Delete it and run again; it is rebuilt from the journal.")
    try:
        records = [json.loads(line) for line in lines]
    except ValueError:
        raise damaged from None
    for record in records:
        check_format(path, record.get("format"))
    if [record["id"] for record in records] != item_ids:
        raise damaged
    return [Answer.from_record(record) for record in records]


def lines_digest(lines: Iterable[bytes]) -> str:
    """The digest of some predictions. It is a sum, so a cell's does not depend on how it is cut into shards."""
    return joined_digest(hashlib.sha256(line).hexdigest()[:KEY_LENGTH] for line in lines)


def joined_digest(digests: Iterable[str]) -> str:
    return f"{sum(int(digest, 16) for digest in digests) % 16**KEY_LENGTH:0{KEY_LENGTH}x}"
