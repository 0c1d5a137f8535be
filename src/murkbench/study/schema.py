"""The config's JSON Schema, for editors. It is as lenient as the config's reader, which has the last word."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from murkbench.metrics.resolution import OwnMetricSettings
from murkbench.models.backend_settings import BACKENDS
from murkbench.models.catalogue import catalogue
from murkbench.models.requests import Decoding
from murkbench.noises.catalogue import SUITES
from murkbench.noises.definitions import shipped_definitions
from murkbench.noises.prompt_noises import PROMPT_NOISES
from murkbench.noises.registry import built_in_noises
from murkbench.noises.restorations import RESTORATIONS
from murkbench.study.benchmarks import built_in_benchmarks
from murkbench.study.config import StudyConfig
from murkbench.tasks import METRIC_NAMES, TASKS
from murkbench.tasks.own import OwnTaskSettings

Schema = dict[str, Any]

_NULL: Schema = {"type": "null"}


def config_schema() -> Schema:
    """The JSON Schema of a study's config, which `murkbench schema` prints."""
    options = {metric.name: metric.Options for task in TASKS.values() for metric in task.metrics}
    models: list[type[BaseModel]] = [StudyConfig, Decoding, OwnMetricSettings, OwnTaskSettings, *BACKENDS.values()]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]
    for definition in definitions.values():
        _standardise(definition)
    study, dataset = definitions.pop("StudyConfig"), definitions["DatasetConfig"]["properties"]

    own_metric = definitions.pop("OwnMetricSettings")["properties"]
    built_in_options: Schema = {name: {} for each in options.values() for name in each.model_fields}
    definitions["Metrics"] = _entries(METRIC_NAMES, _section(built_in_options | own_metric))
    definitions["Model"] = _any_model([definitions.pop(backend.__name__) for backend in BACKENDS.values()])
    decoding = definitions["Decoding"] | {"additionalProperties": {"anyOf": [_reference("Decoding"), _NULL]}}

    study["properties"] |= {
        "models": _entries(catalogue(), _reference("Model")),
        "metrics": {"type": "object", "additionalProperties": _reference("Metrics")},
        "decoding": decoding,
    }
    for name in ("noises", "metrics", "decoding", "analysis", "cluster"):
        study["properties"][name] = {"anyOf": [study["properties"][name], _NULL]}
    part = {"anyOf": [{"type": "string"}, _reference("QuestionPart")]}
    dataset |= {
        "questions": _one_or_more(part),
        "benchmark": {"type": "string", "examples": list(built_in_benchmarks())},
        "ignore_columns": _one_or_more({"type": "string"}),
        "breakdowns": _one_or_more({"type": ["string", "number"]}),
        "tasks": _entries(TASKS, _reference("OwnTaskSettings")),
        "metrics": _entries(METRIC_NAMES, {"anyOf": [_section(built_in_options | own_metric), _reference("Metrics")]}),
        "decoding": decoding,
        "prompts": _entries([name for task in TASKS.values() for name in task.prompts], {}),
        "noises": _entries([*built_in_noises(), *shipped_definitions(), *SUITES, "blank"], {}),
        "restorations": _entries(RESTORATIONS, {}),
        "prompt_noise": _entries([*PROMPT_NOISES, "with"], {}),
    }
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A murkbench study"}
    return {**study, **header, "$defs": definitions}


def _any_model(backends: list[Schema]) -> Schema:
    """Every backend's keys, since a catalogue entry may decide which backend it is. None is required."""
    variants: dict[str, list[Schema]] = {}
    for backend in backends:
        for name, schema in backend["properties"].items():
            plain = {key: value for key, value in schema.items() if key not in ("default", "title")}
            if plain not in variants.setdefault(name, []):
                variants[name].append(plain)
    return _section(
        {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in variants.items()}
        | {
            "backend": {"type": "string", "examples": list(BACKENDS)},
            "tasks": _one_or_more({"type": "string"}),
            "server_args": _one_or_more({"type": ["string", "number"]}),
        }
    )


def _entries(known: Iterable[str], definition: Schema) -> Schema:
    """`a`, `[a, b]`, `[a, {b: x}]` or `{a: null, b: x}`. The known names are suggested, and others allowed."""
    names = list(dict.fromkeys(known))
    value = {"anyOf": [definition, _NULL]}
    mapping = {"type": "object", "additionalProperties": value, "propertyNames": {"examples": names}}
    return _one_or_more({"anyOf": [{"type": ["string", "number"], "examples": names}, mapping]})


def _one_or_more(one: Schema) -> Schema:
    return {"anyOf": [one, {"type": "array", "items": one}, _NULL]}


def _section(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _standardise(schema: object) -> None:
    """Allow a number for a text, as in `split: 2017`, and rename the bounds that pydantic leaves in its own words."""
    if isinstance(schema, dict):
        if schema.get("type") == "string" and not schema.keys() & {"enum", "const"}:
            schema["type"] = ["string", "number"]
        for ours, standard in (
            ("ge", "minimum"),
            ("gt", "exclusiveMinimum"),
            ("le", "maximum"),
            ("lt", "exclusiveMaximum"),
        ):
            if ours in schema:
                schema[standard] = schema.pop(ours)
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _standardise(part)
