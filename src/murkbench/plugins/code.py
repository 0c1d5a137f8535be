"""A reference to a function or object of the user's, which any job can load and check against its digest."""

import functools
import importlib
import importlib.util
import inspect
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from murkbench.errors import MurkbenchError, unknown
from murkbench.images import read_file
from murkbench.plugins.source import defined_names, neighbours, package_digest, source_digest

_LOADING = threading.RLock()


@dataclass(frozen=True)
class Code:
    """A name in a Python file or an installed module, with the digest of its source."""

    # A path that ends in .py, or a module's dotted name.
    location: str
    name: str
    digest: str
    # See `source_digest`.
    wary: bool = False

    @staticmethod
    def at(location: str, name: str, wary: bool = False) -> "Code":
        """The code as it now stands. It is not run."""
        file = _file_of(location)
        names = defined_names(file)
        if not names & {name, "*"}:
            raise unknown(f"function in {file.name}", name, sorted(names))
        return Code(location, name, _digest(location, name, wary), wary)

    @property
    def label(self) -> str:
        """As a config would name it, without the folder."""
        return f"{Path(self.location).name}:{self.name}"

    def load(self) -> Any:
        """Run its file or import its module, once, and give what the name stands for."""
        with _LOADING:
            return _load(self)


@contextmanager
def blaming(culprit: str, subject: str = "") -> Iterator[None]:
    """Turn whatever the user's code raises into an error that names that code, and what it was working on."""
    try:
        yield
    except Exception as error:
        raise MurkbenchError(f"{culprit} raised {error!r}{subject and f' on {subject}'}") from error


def check_call(function: Callable[..., Any], leading: int, arguments: Mapping[str, Any], **ours: object) -> None:
    """Refuse a function that can't take `leading` values, the user's `arguments` and `ours`."""
    if not callable(function):
        raise MurkbenchError(f"expected a function, not {function!r:.60}")
    signature = inspect.signature(function)
    name = getattr(function, "__name__", type(function).__name__)
    named = [parameter for parameter in list(signature.parameters)[leading:] if parameter not in ours]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        for argument in arguments:
            if argument not in named:
                raise unknown(f"argument of {name}", argument, named)
    try:
        signature.bind(*[None] * leading, **arguments, **ours)
    except TypeError as error:
        raise MurkbenchError(f"{name}{signature} can't be called: {error}") from None


def takes(function: Callable[..., Any], parameter: str) -> bool:
    return callable(function) and parameter in inspect.signature(function).parameters


def _file_of(location: str) -> Path:
    if location.endswith(".py"):
        return Path(location)
    with blaming(f"importing {location}"):
        spec = importlib.util.find_spec(location)
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise MurkbenchError(f"no module {location!r} with Python source is installed. For a file, write FILE.py:NAME.")
    return Path(str(spec.origin))


def _digest(location: str, name: str, wary: bool) -> str:
    file = _file_of(location)
    if location.endswith(".py"):
        return source_digest(file, name, wary)
    depth = location.count(".") + (file.name == "__init__.py")
    if not depth:
        # Its neighbours are all the other installed packages.
        return package_digest(file, name, file.with_suffix(""))
    return package_digest(file, name, file.parents[depth - 1])


@functools.cache
def _load(code: Code) -> Any:
    if _digest(code.location, code.name, code.wary) != code.digest:
        raise MurkbenchError(f"{code.location} changed after this run was planned. Run again.")
    try:
        module = _run_file(code) if code.location.endswith(".py") else importlib.import_module(code.location)
    except Exception as error:
        raise MurkbenchError(f"{code.location} could not be imported: {error!r}") from error
    if not hasattr(module, code.name):
        functions = [name for name, value in vars(module).items() if callable(value)]
        raise unknown(f"function in {Path(code.location).name}", code.name, functions)
    return getattr(module, code.name)


def _run_file(code: Code) -> types.ModuleType:
    file = Path(code.location)
    module = types.ModuleType(f"murkbench_user_{code.digest}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    # What runs must be what the key was made of: no module of the same name, and no cached .pyc, which can
    # miss an edit made within the same second.
    sys.path.insert(0, str(file.parent))
    for neighbour in neighbours(file, code.name, code.wary):
        sys.modules.pop(neighbour.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
        Path(importlib.util.cache_from_source(str(file.parent / neighbour))).unlink(missing_ok=True)
    try:
        exec(compile(read_file(file), file, "exec"), vars(module))
    finally:
        # Kept last, for imports inside the function, where it can't hide an installed package.
        sys.path.remove(str(file.parent))
        sys.path.append(str(file.parent))
    return module
