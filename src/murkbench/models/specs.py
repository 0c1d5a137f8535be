"""Each backend's settings. Every field is part of a model's identity unless it is listed as operational."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from murkbench.errors import MurkbenchError
from murkbench.models.requests import Decoding
from murkbench.models.tesseract_install import installed_tesseract
from murkbench.settings import Integer, Number, OneOrMore, Settings
from murkbench.store.keys import key_of, without_unset
from murkbench.store.resolver import Checkpoint, Resolver

AtLeastOne = Annotated[Integer, Field(ge=1)]


class ModelSettings(Settings):
    operational: ClassVar[frozenset[str]] = frozenset({"requests_per_job", "parameters", "tasks"})
    # The module with this backend's `serve`, which only an inference job imports.
    module: ClassVar[str]
    wants_png: ClassVar[bool] = False
    computes_here: ClassVar[bool] = True
    decodes: ClassVar[bool] = True

    backend: str
    model: str
    revision: str | None = None
    system: str | None = None
    takes_prompt: bool = True
    requests_per_job: AtLeastOne | None = 100_000
    # The tasks that it is given, if not all.
    tasks: Annotated[list[str] | None, OneOrMore] = None
    # In billions.
    parameters: Annotated[Number, Field(gt=0)] | None = None

    def resolve(self, resolver: Resolver) -> tuple[Checkpoint | None, dict[str, Any]]:
        """The weights, if murkbench loads them, and the model's identity."""
        return None, without_unset(self.model_dump(exclude=set(self.operational)))

    def check(self, task: str, decoding: Decoding) -> None:
        """Refuse, before any work, what this backend can't do."""


class TransformersSettings(ModelSettings):
    operational = ModelSettings.operational | {"batch_size", "device"}
    module = "murkbench.models.transformers_backend"

    # `auto` is the checkpoint's own type on every device, so that a GPU and a CPU run the same model.
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    processor: dict[str, Any] = {}
    chat_template: str | None = None
    prompt_form: str | None = None
    batch_size: AtLeastOne = 8
    device: str = "auto"

    @field_validator("prompt_form")
    @classmethod
    def _has_a_place_for_the_prompt(cls, form: str | None) -> str | None:
        if form is not None and "{prompt}" not in form:
            raise ValueError("it must hold {prompt}")
        return form

    def resolve(self, resolver: Resolver) -> tuple[Checkpoint | None, dict[str, Any]]:
        if self.system and (self.prompt_form or not self.takes_prompt):
            raise MurkbenchError("`system` needs a chat template, and this model is prompted without one")
        checkpoint = resolver.checkpoint(self.model, self.revision)
        identity = super().resolve(resolver)[1] | {"model": checkpoint.identity}
        identity.pop("revision", None)
        return checkpoint, identity


class EndpointSettings(ModelSettings):
    operational = ModelSettings.operational | {"base_url", "api_key_env", "concurrency", "timeout", "retries"}
    module = "murkbench.models.openai_backend"
    wants_png = True
    computes_here = False

    base_url: str
    extra_body: dict[str, Any] = {}
    api_key_env: str | None = None
    concurrency: Annotated[Integer, Field(ge=1, le=1024)] = 16
    timeout: Annotated[Number, Field(gt=0)] = 600
    retries: Annotated[Integer, Field(ge=0)] = 6
    # Two jobs at once would double the concurrency.
    requests_per_job: AtLeastOne | None = None

    @field_validator("base_url")
    @classmethod
    def _is_plain_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password:
            raise ValueError("it must not hold a password, as it is stored with the run. Use `api_key_env`.")
        return url

    def check(self, task: str, decoding: Decoding) -> None:
        if decoding.beams > 1:
            raise MurkbenchError("an OpenAI-compatible endpoint has no beam search; remove `beams`")


class TesseractSettings(ModelSettings):
    module = "murkbench.models.tesseract_backend"
    wants_png = True
    decodes = False

    # Its language data, such as eng or eng+deu.
    model: str = "eng"
    page_segmentation: Annotated[Integer, Field(ge=1, le=13)] = 3
    takes_prompt: Literal[False] = False
    system: None = None

    def resolve(self, resolver: Resolver) -> tuple[Checkpoint | None, dict[str, Any]]:
        version = resolver.once(f"tesseract {self.model}", lambda: installed_tesseract(self.model))
        return None, super().resolve(resolver)[1] | {"version": version}

    def check(self, task: str, decoding: Decoding) -> None:
        if task != "ocr":
            raise MurkbenchError(f"Tesseract only transcribes, and can't do {task}. Give this model `tasks: [ocr]`.")


BACKENDS: dict[str, type[ModelSettings]] = {
    "tesseract": TesseractSettings,
    "transformers": TransformersSettings,
    "openai": EndpointSettings,
}


@dataclass(frozen=True)
class Model:
    name: str
    fields: dict[str, Any]
    checkpoint: Checkpoint | None
    identity: dict[str, Any]

    @property
    def key(self) -> str:
        return key_of(self.identity)

    @property
    def settings(self) -> ModelSettings:
        return BACKENDS[self.fields["backend"]].model_validate(self.fields)
