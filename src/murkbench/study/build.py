"""From a config to a resolved study. Names are checked first, and only then are files read and hashed."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from murkbench.errors import MurkbenchError, located
from murkbench.metrics.resolution import choose_metrics, resolve_metrics
from murkbench.metrics.tokenizers import automatic_tokenizer
from murkbench.models.catalogue import catalogue, model_settings, resolve_models
from murkbench.models.requests import Decoding
from murkbench.models.specs import ModelSettings
from murkbench.noises.conditions import Condition
from murkbench.noises.definitions import NoiseCatalogue
from murkbench.settings import named_entries
from murkbench.store.layout import Layout
from murkbench.store.resolver import Resolver
from murkbench.study.config import DatasetConfig, StudyConfig, load_config
from murkbench.study.grid import Cell, Dataset, Study
from murkbench.study.prompts import Prompt, dataset_prompts
from murkbench.study.sources import load_items
from murkbench.tasks import TASKS, find_task


def load_study(path: Path, base: Path | None = None, update_lock: bool = False) -> tuple[Study, Resolver]:
    """Writes nothing: what was resolved is kept by the resolver's `save`. Paths count from the config's folder."""
    config = load_config(path)
    base = (base or path.parent).resolve()
    results = (base / Path(config.results).expanduser()).resolve()
    resolver = Resolver(base, Layout(results), update_lock)
    with located(path):
        if results == base or results in base.parents or results.is_file():
            raise MurkbenchError(f"results: {results} must be a folder for murkbench's files alone")
        if foreign := Layout(results).foreign_folders():
            raise MurkbenchError(f"results: {foreign[0]} holds files that are not murkbench's. Name another folder.")
        return _build(config, results, resolver), resolver


def _build(config: StudyConfig, results: Path, resolver: Resolver) -> Study:
    settings = _model_settings(config, resolver)
    with located("metrics"):
        written = {find_task(task).name: metrics for task, metrics in config.metrics.items()}
    metrics = {}
    for task in TASKS.values():
        with located(f"metrics.{task.name}"):
            metrics[task.name] = choose_metrics(written.get(task.name, list(task.default_metrics)), task.metrics)
    noises = NoiseCatalogue(resolver, config.noises)
    conditions = {}
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            conditions[name] = _conditions(section, noises, config.seed)

    datasets, cells = {}, []
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            notes: list[str] = []
            items, skipped = load_items(section, config.seed, resolver, notes)
            prompts = dataset_prompts(section, items)
        if all(item.page for item in items):
            scale = section.resize / max(items[0].width, items[0].height) if section.resize else 1
            conditions[name] = [condition.at_dpi(section.page.dpi * scale) for condition in conditions[name]]
        shard_size = section.shard_size or config.shard_size
        datasets[name] = Dataset(name, items, conditions[name], shard_size, section.cleaning, skipped, notes)
        cells += _cells(datasets[name], prompts, settings)
    for kind, names, used_names in (
        ("datasets", datasets, {c.dataset for c in cells}),
        ("models", settings, {c.model for c in cells}),
    ):
        if idle := [name for name in names if name not in used_names]:
            raise MurkbenchError(f"{kind}.{idle[0]}: the models' `tasks` leave it nothing to do")

    def tokenizer() -> str:
        return resolver.once("tokenizer", automatic_tokenizer) if config.tokenizer == "auto" else config.tokenizer

    specs = {}
    for used in dict.fromkeys(cell.task for cell in cells):
        with located(f"metrics.{used}"):
            specs[used] = resolve_metrics(metrics[used], resolver, tokenizer)
    models = {model.name: model for model in resolve_models(settings, resolver)}
    return Study(str(results), config.seed, config.keep_images, datasets, models, specs, cells, config.cluster)


def _model_settings(config: StudyConfig, resolver: Resolver) -> dict[str, ModelSettings]:
    with located("models"):
        entries = named_entries(config.models)
    settings = {}
    for name, written in entries:
        with located(f"models.{name}"):
            source = str(written.get("model")) if isinstance(written, dict) else ""
            if source in catalogue() and resolver.locate(source).is_dir():
                raise MurkbenchError(
                    f"{source} is both a folder and a catalogue entry. For the folder, write ./{source}"
                )
            settings[name] = model_settings(name, written)
            for task in settings[name].tasks or []:
                find_task(task)
    return settings


def _conditions(config: DatasetConfig, noises: NoiseCatalogue, seed: int) -> list[Condition]:
    conditions = [Condition()]
    with located("noises"):
        entries = named_entries(config.noises or [])
    for noise, levels in entries:
        with located(f"noises.{noise}"):
            conditions += noises.conditions(noise, levels)
    return [replace(condition, resize=config.resize, seed=seed) for condition in conditions]


def _cells(dataset: Dataset, prompts: list[Prompt], models: Mapping[str, ModelSettings]) -> list[Cell]:
    cells = []
    for prompt in prompts:
        for model, settings in models.items():
            if prompt.task in (settings.tasks or TASKS):
                with located(f"models.{model}, on {dataset.name}"):
                    settings.check(prompt.task, prompt.decoding)
                    if not settings.takes_prompt and any(map(TASKS[prompt.task].question, dataset.items)):
                        raise MurkbenchError("it takes no prompt, so it can't be told the questions. Set its `tasks`.")
                text = prompt.text if settings.takes_prompt else None
                decoding = prompt.decoding if settings.decodes else Decoding()
                cells += [
                    Cell(dataset.name, prompt.task, prompt.name, model, condition, text, decoding)
                    for condition in range(len(dataset.conditions))
                ]
    return cells
