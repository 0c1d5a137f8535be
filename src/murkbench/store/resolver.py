"""Turns what a config names outside itself (paths, hub models) into something with a fixed identity."""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from murkbench.errors import MurkbenchError, suggestion
from murkbench.store import hub
from murkbench.store.files import read_json, write_json
from murkbench.store.layout import Layout
from murkbench.store.manifest import Manifest

PACKAGE_PREFIX = "package:"


@dataclass(frozen=True)
class Checkpoint:
    """Weights on the hub at a commit, or in a local folder with a digest."""

    location: str
    commit: str | None = None
    digest: str | None = None

    @property
    def identity(self) -> str:
        return f"{self.location}@{self.commit}" if self.commit else f"local@{self.digest}"

    @property
    def label(self) -> str:
        return f"{self.location}@{self.commit[:8]}" if self.commit else f"local@{str(self.digest)[:8]}"

    def folder(self) -> Path:
        """For a loader that takes no hub id."""
        if not self.commit:
            return Path(self.location)
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(self.location, revision=self.commit))

    def verify(self) -> None:
        """Call after loading."""
        if self.digest:
            Manifest().verify(Path(self.location), self.digest)


class Resolver:
    """Paths count from `base`. With a results folder, what is resolved once stays so until `update_lock`."""

    def __init__(self, base: Path, layout: Layout | None = None, update_lock: bool = False) -> None:
        self.base = base
        self.manifest = Manifest(layout.manifest if layout else None)
        # The files and folders of the user's that were asked for.
        self.named: set[Path] = set()
        self._layout = layout
        self._stored: dict[str, str] = read_json(layout.lock).get("resolved", {}) if layout else {}
        self._locked: dict[str, str] = {} if update_lock else dict(self._stored)

    def path(self, name: str) -> Path:
        path = self.locate(name)
        if not path.exists():
            siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
            raise MurkbenchError(f"{path} does not exist.{suggestion(path.name, siblings, closeness=0.6)}")
        if not name.startswith(PACKAGE_PREFIX):
            self.named.add(Path(os.path.normpath(path)))
        return path

    def locate(self, name: str) -> Path:
        if not name.startswith(PACKAGE_PREFIX):
            return self.base / Path(name).expanduser()
        package, _, inside = name.removeprefix(PACKAGE_PREFIX).partition("/")
        spec = importlib.util.find_spec(package) if package.isidentifier() else None
        if spec is None or spec.origin is None:
            raise MurkbenchError(f"{name}: no Python package {package!r} is installed")
        return Path(spec.origin).parent / inside

    def checkpoint(self, name: str, revision: str | None = None) -> Checkpoint:
        # "checkpoints/bets" has the shape of a hub id, but beside a folder "checkpoints" it is a typo.
        if hub.is_hub_id(name) and not self.locate(name).parent.is_dir():
            return Checkpoint(name, commit=self.commit(name, revision))
        folder = self.path(name)
        if not folder.is_dir():
            raise MurkbenchError(f"{folder} is a file; name the checkpoint's folder")
        if revision:
            raise MurkbenchError(f"{name} is a local folder, so it has no revision: its files identify it")
        return Checkpoint(os.path.normpath(folder), digest=self.manifest.digest(folder))

    def commit(self, repository: str, revision: str | None, kind: str = "model") -> str:
        wanted = revision or "main"
        return self.once(f"{kind} {repository}@{wanted}", lambda: hub.resolve_commit(repository, wanted, kind))

    def once(self, question: str, resolve: Callable[[], str]) -> str:
        if question not in self._locked:
            self._locked[question] = resolve()
        return self._locked[question]

    def save(self) -> None:
        # Entries the study no longer uses stay, so that a model brought back is the same model.
        resolved = self._stored | self._locked
        if self._layout and (resolved != self._stored or not self._layout.lock.exists()):
            write_json(self._layout.lock, {"resolved": resolved})
        self.manifest.save()
