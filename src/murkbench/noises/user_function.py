"""A user's Python function, and the digest of the source that decides what it does."""

import ast
import functools
import importlib.util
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
    return key_of([ast.unparse(statement) for statement in used], neighbours(file, name))


def neighbours(file: Path, name: str) -> dict[str, str]:
    """The source of each module beside `file` that the function imports, directly or not."""
    sources: dict[str, str] = {}
    pending = list(_local_imports(_statements_used(_parse(file), name), file.parent))
    while pending:
        module = pending.pop()
        if (relative := module.relative_to(file.parent).as_posix()) not in sources:
            tree = _parse(module)
            sources[relative] = ast.unparse(tree)
            pending += _local_imports(tree.body, file.parent)
    return sources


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
    # What runs must be what the key was made of: no module of the same name, and no cached .pyc, which can
    # miss an edit made within the same second.
    sys.path.insert(0, str(file.parent))
    for neighbour in neighbours(file, name):
        sys.modules.pop(neighbour.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
        Path(importlib.util.cache_from_source(str(file.parent / neighbour))).unlink(missing_ok=True)
    try:
        exec(compile(read_file(file), file, "exec"), vars(module))
    except Exception as error:
        raise MurkbenchError(f"{file} could not be imported: {error!r}") from error
    finally:
        # Kept last, for imports inside the function, where it can't hide an installed package.
        sys.path.remove(str(file.parent))
        sys.path.append(str(file.parent))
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
    statements = [single for statement in statements for single in _one_name_each(statement)]
    own = {bound for s in statements if not isinstance(s, ast.Import | ast.ImportFrom) for bound in _binds(s, set())}
    wanted, used = {name}, set[ast.stmt]()
    while fresh := [s for s in statements if s not in used and (not (bound := _binds(s, own)) or bound & wanted)]:
        used.update(fresh)
        wanted |= {read for statement in fresh for read in _names(statement)}
    # These reach names that the source doesn't spell out.
    return statements if wanted & {"globals", "eval", "exec"} else [s for s in statements if s in used]


def _names(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _one_name_each(statement: ast.stmt) -> list[ast.stmt]:
    """So that adding a name to an import leaves the digest of the others alone."""
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _binds(statement: ast.stmt, own: set[str]) -> set[str]:
    """The names that a statement binds, if that is all it can do. `own` are the names that the file defines."""
    if isinstance(statement, _Definition):
        # A decorator can file the function away somewhere that the noise then reads.
        return set() if statement.decorator_list else {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names} - {"*"}
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return set()
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    reaches_in = any(isinstance(node, ast.Attribute | ast.Subscript) for target in targets for node in ast.walk(target))
    calls_own = any(isinstance(node, ast.Call) and _names(node) & own for node in ast.walk(statement))
    return set() if reaches_in or calls_own else {bound for target in targets for bound in _names(target)}


def _local_imports(statements: list[ast.stmt], folder: Path) -> Iterator[Path]:
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            for top in filter(None, (module.partition(".")[0] for module in modules)):
                yield from folder.glob(f"{top}.py")
                yield from folder.glob(f"{top}/**/*.py")
