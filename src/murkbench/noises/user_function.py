"""A user's Python function, and the digest of the source that decides what it does."""

import ast
import functools
import inspect
import sys
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from murkbench.errors import MurkbenchError, unknown
from murkbench.images import read_file
from murkbench.store.keys import key_of

_LOADING = threading.Lock()
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def source_digest(file: Path, name: str) -> str:
    """Covers the function, what it uses of its file, and modules it imports from beside that file.

    Comments, docstrings, layout and the file's other functions don't count.
    """
    used = _statements_used(_parse(file), name)
    neighbours: dict[str, str] = {}
    pending = list(_local_imports(used, file.parent))
    while pending:
        module = pending.pop()
        if (relative := module.relative_to(file.parent).as_posix()) not in neighbours:
            tree = _parse(module)
            neighbours[relative] = ast.unparse(tree)
            pending += _local_imports(tree.body, file.parent)
    return key_of([ast.unparse(statement) for statement in used], neighbours)


def load_function(file: Path, name: str, digest: str) -> Callable[..., Any]:
    with _LOADING:
        return _load(file, name, digest)


def check_arguments(function: Callable[..., Any], params: Mapping[str, Any]) -> None:
    signature = inspect.signature(function)
    named = [name for name in list(signature.parameters)[1:] if name != "rng"]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        for argument in params:
            if argument not in named:
                raise unknown(f"argument of {function.__name__}", argument, named)
    try:
        signature.bind(None, **params, **({"rng": None} if takes_rng(function) else {}))
    except TypeError as error:
        raise MurkbenchError(f"{function.__name__}{signature} can't be called: {error}") from None


def takes_rng(function: Callable[..., Any]) -> bool:
    return "rng" in inspect.signature(function).parameters


@functools.cache
def _load(file: Path, name: str, digest: str) -> Callable[..., Any]:
    if source_digest(file, name) != digest:
        raise MurkbenchError(f"{file} changed after this run was planned. Run again.")
    module = types.ModuleType(f"murkbench_user_{digest}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        # Compiled here, because a cached .pyc can miss an edit made within the same second.
        exec(compile(read_file(file), file, "exec"), vars(module))
    except Exception as error:
        raise MurkbenchError(f"{file} could not be imported: {error!r}") from error
    functions: dict[str, Callable[..., Any]] = {
        known: value for known, value in vars(module).items() if callable(value)
    }
    if name not in functions:
        raise unknown(f"function in {file.name}", name, functions)
    return functions[name]


def _parse(file: Path) -> ast.Module:
    try:
        tree = ast.parse(read_file(file))
    except SyntaxError as error:
        raise MurkbenchError(f"{file}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | _Definition) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return tree


def _statements_used(tree: ast.Module, name: str) -> list[ast.stmt]:
    """Statements that only bind names count if one is used. Any other might have an effect, and counts."""
    statements = [s for s in tree.body if not (isinstance(s, ast.If) and "__name__" in ast.unparse(s.test))]
    wanted, used = {name}, set[ast.stmt]()
    while fresh := [s for s in statements if s not in used and (not (bound := _binds(s)) or bound & wanted)]:
        used.update(fresh)
        wanted |= {node.id for statement in fresh for node in ast.walk(statement) if isinstance(node, ast.Name)}
    # These reach names that the source doesn't spell out.
    return statements if wanted & {"globals", "eval", "exec"} else [s for s in statements if s in used]


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _Definition):
        # A decorator can file the function away somewhere that the noise then reads.
        return set() if statement.decorator_list else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        return set() if "*" in names else names
    if isinstance(statement, ast.Assign) and all(isinstance(target, ast.Name) for target in statement.targets):
        return {ast.unparse(target) for target in statement.targets}
    return set()


def _local_imports(statements: list[ast.stmt], folder: Path) -> Iterator[Path]:
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            for top in filter(None, (module.partition(".")[0] for module in modules)):
                yield from folder.glob(f"{top}.py")
                yield from folder.glob(f"{top}/**/*.py")
