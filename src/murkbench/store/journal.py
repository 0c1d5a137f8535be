"""The journal: every response ever paid for, appended as it arrives.

A request is an item under a request group (condition, model, prompt and decoding). Each group has a folder,
and each writer has a file of its own there, because appends from two hosts can interleave on NFS.
"""

import json
import os
import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from murkbench.store.files import FORMAT, check_format

SYNC_SECONDS = 1.0


@dataclass(frozen=True)
class Response:
    text: str
    finish_reason: str | None
    prompt_tokens: int | None
    completion_tokens: int | None


@dataclass(frozen=True)
class Answer:
    """A response with the digests of the item it is about and of the pixels that were sent."""

    item: str
    pixels: str
    response: Response

    def to_record(self) -> dict[str, Any]:
        return {"item": self.item, "pixels": self.pixels, **asdict(self.response)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Answer":
        response = Response(
            record["text"], record["finish_reason"], record["prompt_tokens"], record["completion_tokens"]
        )
        return cls(record["item"], record["pixels"], response)


def read_journal(folder: Path) -> dict[str, Answer]:
    """A request group's answers by item digest. If there were ever two, the first stands."""
    answers: dict[str, Answer] = {}
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            try:
                record = json.loads(line)
            except ValueError:
                continue  # torn by a crash or a full disk; that request is asked again
            if "format" in record:
                check_format(path, record["format"])
            else:
                answers.setdefault(record["item"], Answer.from_record(record))
    return answers


class JournalWriter:
    """Appends to a new file in one request group's folder. Threads may share it.

    Make it before the first request, so that a folder that can't be written to costs nothing.
    """

    def __init__(self, folder: Path, identity: Mapping[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.jsonl"
        self._descriptor: int | None = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        self._synced = time.monotonic()
        self._torn = False
        self._lock = threading.Lock()
        self._write({"format": FORMAT, "identity": identity})

    def append(self, answer: Answer) -> None:
        with self._lock:
            self._write(answer.to_record())

    def close(self) -> None:
        with self._lock:
            if self._descriptor is not None:
                descriptor, self._descriptor = self._descriptor, None
                os.fsync(descriptor)
                os.close(descriptor)

    def _write(self, record: Mapping[str, Any]) -> None:
        assert self._descriptor is not None
        line = (b"\n" if self._torn else b"") + json.dumps(record).encode() + b"\n"
        self._torn = True
        while line:
            line = line[os.write(self._descriptor, line) :]
        self._torn = False
        # The write alone outlives this process; the sync outlives the node.
        if time.monotonic() - self._synced > SYNC_SECONDS:
            os.fsync(self._descriptor)
            self._synced = time.monotonic()
