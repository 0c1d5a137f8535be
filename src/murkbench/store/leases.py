"""Leases: files that say a run or one of its jobs is alive, and lapse by themselves when it is not.

On its own host a holder is known by its file lock, which the kernel drops the moment it dies. Locks may not
reach other hosts, so those go by a heartbeat.
"""

import contextlib
import fcntl
import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from murkbench.errors import MurkbenchError

HEARTBEAT_SECONDS = 10
# Longer than the minute for which NFS may cache a file's times.
LAPSE_SECONDS = 120


@dataclass(frozen=True)
class Holder:
    purpose: str
    host: str
    pid: int
    locks: bool


def wait_for_lease(folder: Path, purpose: str) -> "Lease":
    """For a job's retry, whose first attempt may have died on another host too recently to be given up."""
    deadline = time.monotonic() + LAPSE_SECONDS + 2 * HEARTBEAT_SECONDS
    while True:
        try:
            return Lease(folder, purpose, conflicts=lambda other: other.purpose == purpose)
        except MurkbenchError:
            if time.monotonic() > deadline:
                raise
            time.sleep(random.uniform(0.5, 2))


class Lease:
    """Held from construction until `release` or the end of the process."""

    def __init__(self, folder: Path, purpose: str, conflicts: Callable[[Holder], bool]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{uuid.uuid4().hex}.json"
        self._conflicts = conflicts
        self._released = threading.Event()
        unpublished = self._path.with_suffix(".new")
        self._file = unpublished.open("w")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            locks = True
        except OSError:
            locks = False
        json.dump(vars(Holder(purpose, socket.gethostname(), os.getpid(), locks)), self._file)
        self._file.flush()
        # Publish first and look second: of two that start together, at least one sees the other.
        unpublished.replace(self._path)
        self.check()
        threading.Thread(target=self._beat, daemon=True).start()

    def check(self) -> None:
        if rivals := [holder for holder in self._others() if self._conflicts(holder)]:
            self.release()
            raise MurkbenchError(_busy_message(self._path.parent, rivals))

    def release(self) -> None:
        self._released.set()
        self._path.unlink(missing_ok=True)
        self._file.close()

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(self._path)

    def _others(self) -> list[Holder]:
        now = self._path.stat().st_mtime  # the file server's clock, not this host's
        holders = []
        for path in self._path.parent.glob("*.json"):
            with contextlib.suppress(FileNotFoundError):
                if path == self._path:
                    continue
                if holder := _live_holder(path, now):
                    holders.append(holder)
                else:
                    path.unlink()
        return holders


def _live_holder(path: Path, now: float) -> Holder | None:
    with path.open() as file:
        try:
            holder = Holder(**json.load(file))
        except ValueError:
            return None  # its host went down before the content reached the disk
        if holder.locks and holder.host == socket.gethostname():
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except OSError:
                return holder
            return None
        return holder if now - os.fstat(file.fileno()).st_mtime < LAPSE_SECONDS else None


def _busy_message(folder: Path, rivals: list[Holder]) -> str:
    lines = [f"  {holder.purpose}: process {holder.pid} on {holder.host}" for holder in rivals]
    advice = "Wait for it or stop it."
    if any(holder.host != socket.gethostname() or not holder.locks for holder in rivals):
        advice += f" If it has just died, it is given up {LAPSE_SECONDS} s after its last sign of life."
    return "\n".join([f"another run is already working in {folder.parent}:", *lines, advice])
