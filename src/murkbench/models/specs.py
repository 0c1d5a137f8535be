"""A model: the settings that it has on any backend, and what they resolve to."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from murkbench.models.adapters import AdapterFacts
from murkbench.models.requests import Decoding
from murkbench.plugins.arguments import Arguments
from murkbench.plugins.code import Code
from murkbench.settings import AtLeastOne, Integer, Number, OneOrMore, Settings
from murkbench.store.checkpoints import Checkpoint
from murkbench.store.keys import key_of, without_unset
from murkbench.store.resolver import Resolver

Positive = Annotated[Number, Field(gt=0)]
SchedulerName = Annotated[str, Field(pattern=r"^[\w.,-]+$")]
NodeFeatures = Annotated[str, Field(pattern=r"^[\w.,|&*\[\]()-]+$")]

# Models that differ only in these can share one load.
_CHOSEN_BY_REQUEST = ("adapter", "system", "prompt_form")


class ModelSettings(Settings):
    """The settings that a model has on any backend. `operational` names those that are in no key."""

    operational: ClassVar[frozenset[str]] = frozenset(
        {"tasks", "parameters", "requests_per_job", "tolerate_failures", "cache", "gpus", "cpus", "memory_gb", "hours"}
        | {"tags", "max_requests", "partition", "gpu_type", "qos", "constraint", "prompts"}
    )
    # The module with this backend's `serve`, which only an inference job imports.
    module: ClassVar[str]
    environment: ClassVar[str] = "core"
    wants_png: ClassVar[bool] = False
    computes_here: ClassVar[bool] = True
    decodes: ClassVar[bool] = True

    backend: str
    model: str
    revision: str | None = None
    system: str | None = None
    takes_prompt: bool = True
    # By task, for a model that knows only prompts of its own. They are in its requests' keys, as any prompt is.
    prompts: dict[str, Annotated[str, Field(min_length=1)]] = {}
    # The tasks that it is given, if not all.
    tasks: Annotated[list[str] | None, OneOrMore] = None
    # In billions.
    parameters: Positive | None = None
    # Such as `method`, `seed` and `step`, which the analysis groups models by.
    tags: dict[str, str | Integer] = {}
    requests_per_job: AtLeastOne | None = 100_000
    # A run that would send it more requests than this sends none.
    max_requests: Annotated[Integer, Field(ge=0)] | None = None
    # The share of a cell's requests that may fail, and be left out of its score.
    tolerate_failures: Annotated[Number, Field(ge=0, lt=1)] = 0.0
    # Whether its responses go into the study's shared `cache`, and come from there.
    cache: bool = True
    # What a job asks of a scheduler.
    gpus: Annotated[Integer, Field(ge=0)] = 0
    cpus: AtLeastOne = 4
    memory_gb: Positive = 8
    hours: Positive = 12
    # In place of the `cluster` section's.
    partition: SchedulerName | None = None
    gpu_type: SchedulerName | None = None
    qos: SchedulerName | None = None
    constraint: NodeFeatures | None = None

    def resolve(self, name: str, resolver: Resolver) -> "Model":
        identity = without_unset(self.model_dump(exclude=set(self.operational)))
        return Model(name, type(self), self.model_dump(), identity)

    def check(self, task: str, decoding: Decoding) -> None:
        """Refuse, before any work, what this backend can't do."""

    @property
    def takes_several_images(self) -> bool:
        return True

    def prompt_for(self, task: str, text: str | None) -> str | None:
        """What this model is sent in place of a study's prompt."""
        return self.prompts.get(task, text) if self.takes_prompt else None

    def warnings(self, decodings: Iterable[Decoding] = ()) -> list[str]:
        """What to say before its requests are sent."""
        if self.prompts:
            return [f"it is sent its own `prompts` for {', '.join(self.prompts)}, under the names of the study's."]
        return []


@dataclass(frozen=True)
class Model:
    """A model with everything resolved. `identity` is all that decides its responses."""

    name: str
    settings_type: type[ModelSettings]
    fields: dict[str, Any]
    identity: dict[str, Any]
    checkpoint: Checkpoint | None = None
    adapter: Checkpoint | None = None
    code: Code | None = None
    arguments: Arguments = field(default_factory=Arguments)
    # The root of the shared cache, if its responses go there.
    cache: Path | None = None
    adapter_facts: AdapterFacts | None = None

    def marked(self, **marks: bool) -> "Model":
        """The same model, with those of the marks that are true in its identity."""
        return replace(self, identity=self.identity | {name: True for name, holds in marks.items() if holds})

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return [checkpoint for checkpoint in (self.checkpoint, self.adapter) if checkpoint]

    @functools.cached_property
    def key(self) -> str:
        return key_of(self.identity)

    @functools.cached_property
    def engine(self) -> str:
        """The key of what is loaded. Models with the same one share a job."""
        facts = self.adapter_facts
        if not self.checkpoint or (self.adapter and (facts is None or facts.alters_base)):
            return self.key
        loaded = {name: value for name, value in self.identity.items() if name not in _CHOSEN_BY_REQUEST}
        return key_of(without_unset(loaded | {"adapter_layout": facts and facts.layout}))

    @property
    def settings(self) -> ModelSettings:
        return self.settings_type.model_validate(self.fields)
