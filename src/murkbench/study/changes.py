"""Why a model's requests are new: what differs from the nearest that the journal has."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from murkbench.datasets.items import listing
from murkbench.store.journal import read_header
from murkbench.store.layout import Layout
from murkbench.study.cell import Cell

Header = dict[str, Any]

_LONGEST_VALUE = 24
_MOST_NAMED = 3


def what_changed(layout: Layout, cell: Cell, other_models: set[str]) -> str | None:
    """How a cell's request group differs from its model's earlier ones. `other_models` are the study's keys."""
    new = cell.header
    if (layout.root / cell.journal).is_dir():
        return None
    if earlier := _headers(layout.journal / cell.model.key):
        alike = [old for old in earlier if old["identity"]["condition"] == new["identity"]["condition"]]
        return nearest_difference(alike, new)
    folders = [folder for folder in sorted(layout.journal.glob("*/")) if folder.name not in other_models]
    earlier = [header for folder in folders for header in _headers(folder, most=1)]
    # Format 1 did not record a model's name.
    same_name = [old for old in earlier if old.get("name", new["name"]) == new["name"]]
    models_only = [old | {"identity": new["identity"] | {"model": old["identity"]["model"]}} for old in same_name]
    return nearest_difference(models_only, new) or ("a secret in extra_body" if same_name else None)


def nearest_difference(earlier: list[Header], new: Header) -> str | None:
    """Such as `max_tokens 64 → 46`."""
    differences = [list(_differences(old, new)) for old in earlier]
    return listing(min(differences, key=len, default=[]), _MOST_NAMED) or None


def _headers(folder: Path, most: int | None = None) -> list[Header]:
    return list(filter(None, map(read_header, sorted(folder.glob("*/"))[:most])))


def _differences(old: Header, new: Header) -> Iterator[str]:
    before, after = _settings(old["identity"]), _settings(new["identity"])
    for name in after | before:
        was, now = before.get(name), after.get(name)
        if was == now:
            continue
        if str(was).startswith("local@") and str(now).startswith("local@"):
            yield _changed_files(name, old.get("files", {}).get(name), new.get("files", {}).get(name))
        elif name in ("code", "prompt", "condition") or isinstance(was, dict) or isinstance(now, dict):
            yield name
        else:
            yield f"{name} {_short(was)} → {_short(now)}"


def _settings(identity: Mapping[str, Any]) -> dict[str, Any]:
    """A group's identity by the names that a config has for its parts."""
    settings = {name: identity.get(name) for name in ("condition", "prompt", "seed")}
    settings.update(identity["decoding"])
    for name, value in identity["model"].items():
        settings |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return settings


def _changed_files(role: str, before: Mapping[str, str] | None, after: Mapping[str, str] | None) -> str:
    if not before or not after:
        return f"the {role}'s files"
    changed = [name for name in {**after, **before} if before.get(name) != after.get(name)]
    return f"the {role}'s {listing(changed, _MOST_NAMED)}"


def _short(value: object) -> str:
    text = "unset" if value is None else " ".join(str(value).split())
    return text if len(text) <= _LONGEST_VALUE else f"…{text[-_LONGEST_VALUE:]}"
