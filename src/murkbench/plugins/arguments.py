"""The arguments that a config gives to a function of the user's. A file among them counts by its content."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from murkbench.store.manifest import Manifest
from murkbench.store.resolver import Resolver

# A bare word is not taken for a path, even if a folder happens to have its name.
_PATH = re.compile(r"\w/|/\w|\w\.\w")


@dataclass(frozen=True)
class Arguments:
    """Keyword arguments as the function gets them, with absolute paths, and as a key has them, with digests."""

    given: dict[str, Any] = field(default_factory=dict)
    keyed: dict[str, Any] = field(default_factory=dict)
    # Each file or folder among them, with its digest.
    files: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def resolved(written: dict[str, Any], resolver: Resolver) -> "Arguments":
        files: dict[str, str] = {}
        given, keyed = _with_files(written, resolver, files)
        return Arguments(given, keyed, files)

    def verify(self) -> None:
        """Refuse if a file has changed since the run was planned."""
        for path, digest in self.files.items():
            Manifest().verify(Path(path), digest)


def _with_files(value: Any, resolver: Resolver, files: dict[str, str]) -> tuple[Any, Any]:
    if isinstance(value, dict):
        given, keyed = _with_files(list(value.values()), resolver, files)
        return dict(zip(value, given, strict=True)), dict(zip(value, keyed, strict=True))
    if isinstance(value, list):
        pairs = [_with_files(each, resolver, files) for each in value]
        return [given for given, _ in pairs], [keyed for _, keyed in pairs]
    # Unlike `Path.exists`, this takes a text that is too long for a path, such as a prompt.
    if isinstance(value, str) and _PATH.search(value) and os.path.exists(resolver.locate(value)):  # noqa: PTH110
        path = resolver.path(value)
        files[str(path)] = resolver.manifest.digest(path)
        return str(path), {"file": files[str(path)]}
    return value, value
