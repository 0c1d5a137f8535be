"""From a config's `models` to resolved models. A name from the catalogue brings that entry's fields."""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

from murkbench.errors import MurkbenchError, located, unknown
from murkbench.models.specs import BACKENDS, Model, ModelSettings, PythonSettings
from murkbench.plugins import registry
from murkbench.settings import parse_yaml, validate
from murkbench.store.resolver import Resolver


@functools.cache
def catalogue() -> dict[str, dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = parse_yaml(
        resources.files("murkbench.models").joinpath("catalogue.yaml").read_text("utf-8")
    )
    return entries


def model_settings(name: str, written: object) -> ModelSettings:
    if not isinstance(written, dict | None):
        raise MurkbenchError(f"expected keys with values, such as {{model: {written}}}")
    fields = dict(written or {})
    # `model` may name a catalogue entry too, so that one entry can be used twice with different settings.
    has_address = bool(fields.keys() & {"base_url", "base_url_env"})
    if not has_address and str(fields.get("model")) in catalogue():
        name = fields.pop("model")
    fields = _with_python_backend(fields)
    if fields.get("backend") == "python":
        return validate(PythonSettings, fields)
    entry = catalogue().get(name, {"model": name} if "/" in name else {})
    backend = fields.get("backend", "openai" if has_address else entry.get("backend", "transformers"))
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise unknown("backend", backend, [*BACKENDS, *registry.BACKENDS.installed()])
    schema = BACKENDS[backend]
    is_located = entry or has_address or fields.keys() & {"model", "backend"}
    if not is_located and fields.keys() <= schema.model_fields.keys():
        error = unknown("model", name, catalogue())
        raise MurkbenchError(f"{error} For any other, give `model`: a hub id or a folder.")
    # An endpoint runs elsewhere, so the entry's GPUs and memory don't apply.
    entry = entry if schema.computes_here else {k: v for k, v in entry.items() if k not in ("gpus", "memory_gb")}
    if "prompt_form" in entry and backend == "vllm" and "chat_template" not in fields:
        raise MurkbenchError(f"on vLLM, give it a `chat_template` that prints {entry['prompt_form']}")
    inherited = {key: value for key, value in entry.items() if key in schema.model_fields}
    return validate(schema, {**inherited, **fields, "backend": backend})


def _with_python_backend(fields: dict[str, Any]) -> dict[str, Any]:
    """A `function` or an `object` needs no `backend`, and an entry point's name as the backend is a `function`."""
    backend = fields.get("backend")
    if backend is None and fields.keys() & {"function", "object"}:
        return fields | {"backend": "python"}
    if isinstance(backend, str) and backend not in BACKENDS and registry.BACKENDS.offers(backend):
        if "function" in fields:
            raise MurkbenchError("with `function`, write `backend: python`")
        return fields | {"backend": "python", "function": backend}
    return fields


def resolve_models(settings: Mapping[str, ModelSettings], resolver: Resolver) -> list[Model]:
    models = []
    endpoints: dict[str, str] = {}
    for name, chosen in settings.items():
        with located(f"models.{name}"):
            model = chosen.resolve(name, resolver)
            if not chosen.computes_here and (twin := endpoints.setdefault(model.key, name)) != name:
                raise MurkbenchError(
                    f"it serves {chosen.model!r} just as {twin} does, so they would share their responses. "
                    "An address does not identify a model: give one of them a `revision`."
                )
        models.append(model)
    return models
