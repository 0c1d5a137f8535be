"""The shape of a study's YAML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from murkbench.analysis.options import AnalysisOptions
from murkbench.datasets.text import read_text
from murkbench.errors import located
from murkbench.models.requests import Decoding
from murkbench.noises.definitions import NoiseDefinition
from murkbench.pages.exercise import PageLayout
from murkbench.settings import Integer, OneOrMore, Settings, parse_yaml, validate
from murkbench.study.cluster import ClusterConfig

_MOST_BYTES = 1_000_000
AtLeastOne = Annotated[Integer, Field(ge=1)]


class QuestionPart(Settings):
    """A file of questions or a run of generated ones. A dataset may be made of several."""

    file: str | None = None
    generate: Literal["multiple_choice", "free_response"] | None = None
    count: Annotated[AtLeastOne, Field(le=100_000)] | None = None
    # Only tasks with, or only without, a table or chart.
    figure: bool | None = None
    group: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.file) == bool(self.generate) or (self.generate and not self.count):
            raise ValueError("give `file`, or `generate` with a `count`")
        return self


def _as_parts(value: Any) -> Any:
    parts = value if isinstance(value, list) else [value]
    return value and [{"file": part} if isinstance(part, str) else part for part in parts]


class DatasetConfig(Settings):
    annotations: str | None = None
    questions: Annotated[list[QuestionPart] | None, BeforeValidator(_as_parts)] = None
    page: PageLayout = Field(default_factory=PageLayout)
    hub: str | None = None
    revision: str | None = None
    images: str | None = None
    format: str | None = None
    columns: dict[str, str] = {}
    split: str | None = None
    ids: list[str] | str | None = None
    limit: AtLeastOne | None = None
    max_references: AtLeastOne | None = None
    skip_unreadable: bool = False
    resize: Annotated[AtLeastOne, Field(le=12_000)] | None = None
    shard_size: AtLeastOne | None = None
    tasks: Annotated[list[str] | None, OneOrMore] = None
    # These four have several forms, which `named_entries` reads.
    prompts: Any = None
    noises: Any = None
    restorations: Any = None
    prompt_noise: Any = None
    factorial: dict[str, Any] = {}
    repeats: Annotated[AtLeastOne, Field(le=100)] = 1
    decoding: Decoding = Field(default_factory=Decoding)
    cleaning: str = "default"
    # Columns of the items. By default: `passage`, and every column with a few values.
    resample_by: str | None = None
    breakdowns: Annotated[list[str] | None, OneOrMore] = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.annotations, self.hub, self.questions))) != 1:
            raise ValueError("give one source: `annotations`, `questions` or `hub` (a Hugging Face dataset)")
        for key in self.model_fields_set & ({"format", "max_references"} if self.questions else {"page"}):
            raise ValueError(f"`{key}` does nothing {'with' if self.questions else 'without'} `questions`")
        if self.resize and self.page.crop:
            raise ValueError("`resize` would print each cropped page at another scale. Set `page.dpi` instead.")
        if self.revision and not self.hub:
            raise ValueError("`revision` goes with `hub`")
        return self


class StudyConfig(Settings):
    seed: Annotated[Integer, Field(ge=0)] = 0
    results: str = "results"
    keep_images: bool = True
    shard_size: AtLeastOne = 256
    tokenizer: Literal["auto", "ptb", "nltk"] = "auto"
    noises: dict[str, NoiseDefinition] = {}
    datasets: Annotated[dict[str, DatasetConfig], Field(min_length=1)]
    models: Any
    metrics: dict[str, Any] = {}
    analysis: AnalysisOptions = Field(default_factory=AnalysisOptions)
    cluster: ClusterConfig = Field(default_factory=ClusterConfig)

    @field_validator("noises", "metrics", "analysis", "cluster", mode="before")
    @classmethod
    def _blank_is_empty(cls, section: Any) -> Any:
        return {} if section is None else section

    @field_validator("models")
    @classmethod
    def _has_a_model(cls, models: Any) -> Any:
        if not models:
            raise ValueError("name at least one model; `murkbench list models` has some")
        return models


def load_config(path: Path) -> StudyConfig:
    with located(path):
        return validate(StudyConfig, parse_yaml(read_text(path, [], _MOST_BYTES)))
