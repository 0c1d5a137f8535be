"""From a config to a resolved study. Names are checked first, and only then are files read and hashed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from murkbench.analysis.options import AnalysisOptions
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.base import MetricSpec
from murkbench.metrics.resolution import choose_metrics, resolve_metrics
from murkbench.metrics.tokenizers import automatic_tokenizer
from murkbench.models.catalogue import catalogue, model_settings, resolve_models
from murkbench.models.requests import Decoding
from murkbench.models.specs import ModelSettings
from murkbench.noises.definitions import NoiseCatalogue
from murkbench.settings import named_entries
from murkbench.store.layout import Layout
from murkbench.store.resolver import Resolver
from murkbench.study.config import StudyConfig, load_config
from murkbench.study.design import dataset_design
from murkbench.study.grid import Cell, Dataset, Design, Study
from murkbench.study.prompts import Prompt, dataset_prompts
from murkbench.study.sources import load_items
from murkbench.study.subsets import breakdown_columns, cluster_column
from murkbench.tasks import TASKS, find_task

MOST_CELLS = 200_000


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
    designs = {}
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            designs[name] = dataset_design(section, noises, config.seed)

    datasets, cells = {}, []
    for name, section in config.datasets.items():
        with located(f"datasets.{name}"):
            notes: list[str] = []
            items, skipped = load_items(section, config.seed, resolver, notes)
            prompts = dataset_prompts(section, items)
            columns = cluster_column(section.resample_by, items), breakdown_columns(section.breakdowns, items)
        design = designs[name]
        if all(item.page for item in items):
            scale = section.resize / max(items[0].width, items[0].height) if section.resize else 1
            design = replace(design, conditions=[each.at_dpi(section.page.dpi * scale) for each in design.conditions])
        shard_size = section.shard_size or config.shard_size
        datasets[name] = Dataset(name, items, design, shard_size, section.cleaning, skipped, notes, *columns)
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
    with located("analysis"):
        _check_analysis(config.analysis, settings, specs)
    models = {model.name: model for model in resolve_models(settings, resolver)}
    return Study(
        str(results), config.seed, config.keep_images, datasets, models, specs, cells, config.cluster, config.analysis
    )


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


def _cells(dataset: Dataset, prompts: list[Prompt], models: Mapping[str, ModelSettings]) -> list[Cell]:
    cells: list[Cell] = []
    for prompt in prompts:
        for model, settings in models.items():
            if prompt.task in (settings.tasks or TASKS):
                with located(f"models.{model}, on {dataset.name}"):
                    settings.check(prompt.task, prompt.decoding)
                    if not settings.takes_prompt and any(map(TASKS[prompt.task].question, dataset.items)):
                        raise MurkbenchError("it takes no prompt, so it can't be told the questions. Set its `tasks`.")
                text = prompt.text if settings.takes_prompt else None
                decoding = prompt.decoding if settings.decodes else Decoding()
                cell = Cell(dataset.name, prompt.task, prompt.name, model, 0, text, decoding)
                cells += _variants(cell, dataset.design)
                if len(cells) > MOST_CELLS:
                    raise MurkbenchError(f"datasets.{dataset.name}: it has more than the limit of {MOST_CELLS:,} cells")
    return cells


def _variants(clean: Cell, design: Design) -> Iterator[Cell]:
    """A cell is repeated only where a seed changes something."""
    for index, condition in enumerate(design.conditions):
        noisy = clean.prompt_text and not condition.restoring and condition.noise in design.prompt_noise_with
        for prompt_noise in [None, *(design.prompt_noises if noisy else [])]:
            seeded = design.repeats if prompt_noise or clean.decoding.sampled else 1
            for repeat in [condition.repeat] if condition.random else range(seeded):
                yield replace(clean, condition=index, prompt_noise=prompt_noise, repeat=repeat)


def _check_analysis(options: AnalysisOptions, models: Collection[str], specs: Mapping[str, list[MetricSpec]]) -> None:
    if options.reference_model not in (None, *models):
        raise unknown("reference_model", options.reference_model, models)
    for task, metric in options.lead_metrics.items():
        if task not in specs:
            raise unknown("task of this study", task, specs)
        directed = [o for spec in specs[task] for o in spec.outputs if TASKS[task].metric(spec.name).direction(o)]
        if metric not in directed:
            raise unknown(f"lead metric for {task}", metric, directed)
