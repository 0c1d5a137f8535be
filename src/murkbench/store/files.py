"""Atomic writes, and the version that every stored file carries."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from murkbench.errors import MurkbenchError

# Format 2 only adds to format 1, so one reader serves both.
FORMAT = 2


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It becomes `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def check_format(path: Path, version: object) -> None:
    if version not in range(1, FORMAT + 1):
        raise MurkbenchError(
            f"{path} is in format {version}, and this murkbench reads up to format {FORMAT}. Upgrade murkbench."
        )


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 1) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=indent, sort_keys=True) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """The content that `write_json` stored, or nothing if there is no such file."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise MurkbenchError(f"{path} is damaged: {error}") from None
    check_format(path, content.pop("format", None))
    return content
