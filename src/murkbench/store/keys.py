"""Keys: hashes of all that determines a result. A change here costs every user all their results."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

KEY_LENGTH = 32
_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def key_of(*parts: object) -> str:
    return digest_of(_ENCODER.encode(parts).encode())


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:KEY_LENGTH]


def without_unset(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what isn't set, so that a later release can add an optional field and keep every key."""
    return {name: value for name, value in fields.items() if value not in (None, {}, [])}
