"""What is known of each input file, kept so that unchanged files are not read again."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from murkbench.errors import MurkbenchError
from murkbench.store.files import read_json, write_json
from murkbench.store.keys import KEY_LENGTH, key_of

# A file written this recently could be written again without its times changing.
SETTLE_SECONDS = 2

Fact = TypeVar("Fact")


class Manifest:
    """Facts about files, each valid while its file's size and times stay as they were."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._entries: dict[str, list[Any]] = read_json(path).get("files", {}) if path else {}
        self._used: set[str] = set()
        self._changed = False

    def recall(self, kind: str, file: Path, compute: Callable[[], Fact]) -> Fact:
        """`compute`'s JSON result, from the last time if the file's size, mtime and ctime are the same."""
        try:
            status = file.stat()
        except OSError as error:
            raise MurkbenchError(error.strerror) from None
        except ValueError:
            raise MurkbenchError("no file can have such a name") from None
        return self.recall_by_status(f"{kind}:{file}", [status], compute)

    def recall_by_status(self, name: str, statuses: Sequence[os.stat_result], compute: Callable[[], Fact]) -> Fact:
        """As `recall`, for one or more files that have been looked at already."""
        state = [number for each in statuses for number in (each.st_size, each.st_mtime_ns, each.st_ctime_ns)]
        if len(statuses) > 1:
            state = [hash(tuple(state))]
        self._used.add(name)
        entry = self._entries.get(name)
        if entry and entry[0] == state:
            fact: Fact = entry[1]
            return fact
        settled = all(time.time() - each.st_ctime > SETTLE_SECONDS for each in statuses)
        fact = compute()
        if settled:
            self._entries[name] = [state, fact]
            self._changed = True
        return fact

    def remember(self, name: str, compute: Callable[[], Fact]) -> Fact:
        """`compute`'s JSON result, for something whose content is all in its name."""
        if name not in self._entries:
            self._entries[name] = [None, compute()]
            self._changed = True
        fact: Fact = self._entries[name][1]
        return fact

    def digest(self, path: Path) -> str:
        """The digest of a file, or of a folder's files and their names. Hidden files don't count."""
        if not path.is_dir():
            return self.recall("digest", path, lambda: file_digest(path))
        return key_of([(file.relative_to(path).as_posix(), self.digest(file)) for file in visible_files(path)])

    def last_seen(self, folder: Path) -> dict[str, str]:
        """The digest of every file that was ever seen in a folder, whether or not it is still there."""
        start = f"digest:{folder}/"
        return {name.removeprefix(start): entry[1] for name, entry in self._entries.items() if name.startswith(start)}

    def verify(self, path: Path, digest: str) -> None:
        """A file can be overwritten while a job waits in a queue."""
        if self.digest(path) != digest:
            raise MurkbenchError(f"{path} changed after this run was planned. Run again.")

    def save(self, only_used: bool = False) -> None:
        """With `only_used`, forget the files that were not asked about."""
        if self._path and self._changed:
            kept = {name: entry for name, entry in self._entries.items() if name in self._used or not only_used}
            write_json(self._path, {"files": kept}, indent=None)
            self._changed = False


def visible_files(folder: Path) -> list[Path]:
    files = []
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            files += visible_files(entry) if entry.is_dir() else [entry]
    return files


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]
