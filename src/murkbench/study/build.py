"""From a config to a resolved study. Names are checked first, and only then are files read and hashed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.resolution import choose_metrics, resolve_metrics
from murkbench.metrics.tokenizers import automatic_tokenizer
from murkbench.models.catalogue import model_settings, resolve_models
from murkbench.models.requests import Decoding
from murkbench.models.specs import ModelSettings
from murkbench.noises.conditions import Condition
from murkbench.noises.definitions import NoiseCatalogue
from murkbench.settings import named_entries
from murkbench.store.layout import Layout
from murkbench.store.resolver import Resolver
from murkbench.study.config import DatasetConfig, StudyConfig, load_config
from murkbench.study.grid import Cell, Dataset, Study
from murkbench.study.sources import load_items
from murkbench.tasks import TASKS, find_task
from murkbench.tasks.base import Task


@dataclass(frozen=True)
class _Question:
    """One way of asking about a dataset's items."""

    task: str
    prompt: str
    text: str
    decoding: Decoding


def load_study(path: Path, base: Path | None = None, update_lock: bool = False) -> tuple[Study, Resolver]:
    """Writes nothing: what was resolved is kept by the resolver's `save`. Paths count from the config's folder."""
    config = load_config(path)
    base = (base or path.parent).resolve()
    results = (base / Path(config.results).expanduser()).resolve()
    resolver = Resolver(base, Layout(results), update_lock)
    with located(path):
        if results == base or results in base.parents or results.is_file():
            raise MurkbenchError(f"results: {results} must be a folder for murkbench's files alone")
        return _build(config, results, resolver), resolver


def _build(config: StudyConfig, results: Path, resolver: Resolver) -> Study:
    settings = _model_settings(config)
    with located("metrics"):
        written = {find_task(task).name: metrics for task, metrics in config.metrics.items()}
    metrics = {}
    for task in TASKS.values():
        with located(f"metrics.{task.name}"):
            metrics[task.name] = choose_metrics(written.get(task.name, list(task.default_metrics)), task.metrics)
    catalogue = NoiseCatalogue(resolver, config.noises)
    conditions, questions = {}, {}
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            conditions[name] = _conditions(section, catalogue, config.seed)
            questions[name] = _questions(section)
    cells = _cells(questions, conditions, settings)

    datasets = {}
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            notes: list[str] = []
            items, skipped = load_items(section, config.seed, resolver, notes)
            shard_size = section.shard_size or config.shard_size
            datasets[name] = Dataset(name, items, conditions[name], shard_size, section.cleaning, skipped, notes)

    def tokenizer() -> str:
        return resolver.once("tokenizer", automatic_tokenizer) if config.tokenizer == "auto" else config.tokenizer

    specs = {}
    for used in dict.fromkeys(cell.task for cell in cells):
        with located(f"metrics.{used}"):
            specs[used] = resolve_metrics(metrics[used], resolver, tokenizer)
    models = {model.name: model for model in resolve_models(settings, resolver)}
    return Study(str(results), config.seed, config.keep_images, datasets, models, specs, cells)


def _model_settings(config: StudyConfig) -> dict[str, ModelSettings]:
    with located("models"):
        entries = named_entries(config.models)
    settings = {}
    for name, written in entries:
        with located(f"models.{name}"):
            settings[name] = model_settings(name, written)
    return settings


def _conditions(config: DatasetConfig, catalogue: NoiseCatalogue, seed: int) -> list[Condition]:
    conditions = [Condition()]
    with located("noises"):
        entries = named_entries(config.noises or [])
    for noise, levels in entries:
        with located(f"noises.{noise}"):
            conditions += catalogue.conditions(noise, levels)
    return [replace(condition, resize=config.resize, seed=seed) for condition in conditions]


def _questions(config: DatasetConfig) -> list[_Question]:
    with located("tasks"):
        tasks = [find_task(name) for name, _ in named_entries(config.tasks or ["caption"])]
    questions = []
    for task in tasks:
        if config.cleaning not in task.cleanings:
            with located("cleaning"):
                raise unknown(f"{task.name} cleaning", config.cleaning, task.cleanings)
        decoding = config.decoding.model_copy(update={"max_tokens": config.decoding.max_tokens or task.max_tokens})
        with located("prompts"):
            questions += [_Question(task.name, *prompt, decoding) for prompt in _prompts(task, config.prompts)]
    return questions


def _prompts(task: Task, written: object) -> list[tuple[str, str]]:
    prompts = []
    for name, text in named_entries(written or next(iter(task.prompts))):
        if text is not None and not (isinstance(text, str) and text.strip()):
            raise MurkbenchError(f"{name}: expected the prompt's text, not {text!r}")
        if text is not None and (name in task.prompts or " " in name):
            raise MurkbenchError(
                f'{name!r} can\'t name a prompt of yours. Write {{NAME: "TEXT"}} with a new, one-word name.'
            )
        if text is None and name not in task.prompts and " " not in name:
            raise unknown("prompt", name, task.prompts)
        prompts.append((name, text or task.prompts.get(name, name)))
    return prompts


def _cells(
    questions: Mapping[str, list[_Question]],
    conditions: Mapping[str, list[Condition]],
    models: Mapping[str, ModelSettings],
) -> list[Cell]:
    cells = []
    for dataset, asked in questions.items():
        for question in asked:
            for model, settings in models.items():
                with located(f"models.{model}, on {dataset}"):
                    settings.check(question.task, question.decoding)
                text = question.text if settings.takes_prompt else None
                cells += [
                    Cell(dataset, question.task, question.prompt, model, condition, text, question.decoding)
                    for condition in range(len(conditions[dataset]))
                ]
    return cells
