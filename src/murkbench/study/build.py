"""From a config to its grid. Names are checked first, and only then are files read and hashed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from murkbench.analysis.options import AnalysisOptions
from murkbench.analysis.report_options import ReportOptions
from murkbench.datasets.items import Item, listing
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.base import MetricSpec
from murkbench.metrics.resolution import directed_outputs, resolve_metrics
from murkbench.metrics.tokenizers import automatic_tokenizer
from murkbench.models.catalogue import resolve_models
from murkbench.models.requests import Decoding
from murkbench.models.specs import Model, ModelSettings
from murkbench.noises.catalogue import NoiseCatalogue
from murkbench.store.layout import Layout
from murkbench.store.resolver import Resolver
from murkbench.study import tasks as task_settings
from murkbench.study.benchmarks import STANDARD_PROMPT, find_benchmark, with_defaults
from murkbench.study.cell import Cell, Prompt
from murkbench.study.config import DatasetConfig, Source, StudyConfig
from murkbench.study.dataset import Dataset, Design
from murkbench.study.design import dataset_design
from murkbench.study.grid import Grid
from murkbench.study.groupings import breakdown_columns, resampling
from murkbench.study.models import asked_again, checked_cache, settings_by_name, with_cache
from murkbench.study.photos import paired_photos
from murkbench.study.prompts import prompt_texts
from murkbench.study.sample_checks import check_sample
from murkbench.study.sampling import Sampling
from murkbench.study.sources import load_items
from murkbench.study.tags import check_tags, method_of
from murkbench.tasks import TASKS
from murkbench.tasks.base import Task
from murkbench.tasks.caption import CAPTION
from murkbench.tasks.templates import fields_left_out, is_template, render

MOST_CELLS = 200_000


class _Asked(NamedTuple):
    """A task of a dataset, with its prompts and metrics."""

    task: Task
    prompts: list[Prompt]
    metrics: list[MetricSpec]


def load_grid(source: Source, update_lock: bool = False) -> tuple[Grid, Resolver]:
    """Resolve a study. Nothing is written: what was resolved is kept by the resolver's `save`."""
    config, layout = source.validated(), source.layout()
    resolver = Resolver(source.base, layout, update_lock)
    with located(source.label):
        if layout.root == source.base or layout.root in source.base.parents or layout.root.is_file():
            raise MurkbenchError(f"results: {layout.root} must be a folder for murkbench's files alone")
        if foreign := layout.foreign_folders():
            raise MurkbenchError(f"results: {foreign[0]} holds files that are not murkbench's. Name another folder.")
        return _Builder(config, resolver).grid(layout), resolver


class _Builder:
    """A grid in the making. Construction checks every name that can be checked without the data."""

    def __init__(self, config: StudyConfig, resolver: Resolver) -> None:
        self._config, self._resolver = config, resolver
        self._named_tasks: dict[str, list[Task]] = {}
        self._designs: dict[str, Design] = {}
        noises = NoiseCatalogue(resolver, config.noises)
        self._sections = dict(config.datasets)
        for name, section in config.datasets.items():
            with located(f"datasets.{name}"):
                if section.benchmark:
                    section = with_defaults(section, find_benchmark(section.benchmark, resolver), resolver)
                    self._sections[name] = section
                self._named_tasks[name] = task_settings.named_tasks(section, resolver)
                self._designs[name] = dataset_design(section, noises, config.seed)
        self._tasks = TASKS | {task.name: task for tasks in self._named_tasks.values() for task in tasks}
        self._settings = settings_by_name(config.models, self._tasks, resolver)
        with located("decoding"):
            task_settings.check_decoding(config.decoding, self._tasks)
        for name, written in config.metrics.items():
            if name not in self._tasks:
                raise MurkbenchError(f"metrics: {unknown('task', name, self._tasks)}")
            with located(f"metrics.{name}"):
                task_settings.task_metrics(self._tasks[name], written or [], resolver)

    def grid(self, layout: Layout) -> Grid:
        config = self._config
        with located("cache"):
            cache = checked_cache(self._resolver.locate(config.cache).resolve(), layout) if config.cache else None
        datasets = {name: self._dataset(name, section) for name, section in self._sections.items()}
        asked = {name: self._asked(dataset, self._sections[name]) for name, dataset in datasets.items()}
        models = {each.name: with_cache(each, cache) for each in resolve_models(self._settings, self._resolver)}
        check_tags(list(models.values()))
        with located("ask_again_for_logprobs"):
            again = asked_again(config.ask_again_for_logprobs, models)
        cells = [
            replace(cell, wants_logprobs=True) if cell.model.name in again else cell
            for name, dataset in datasets.items()
            for cell in self._cells(dataset, asked[name], models)
        ]
        for kind, names in (("dataset", datasets), ("model", models)):
            used = {getattr(cell.labels, kind) for cell in cells}
            if idle := [name for name in names if name not in used]:
                raise MurkbenchError(f"{kind}s.{idle[0]}: the models' `tasks` leave it nothing to do")
        with located("analysis"):
            _check_analysis(config.analysis, cells)
        with located("report"):
            _check_report(config.report, cells)
        return Grid(layout, config.seed, datasets, models, cells, config.cluster, config.analysis, config.report)

    def _dataset(self, name: str, section: DatasetConfig) -> Dataset:
        config, design = self._config, self._designs[name]
        notes: list[str] = []
        with located(f"datasets.{name}"):
            with located("sample"):
                sampling = Sampling.of(section.sample, design.conditions, config.seed)
            items, skipped, in_source = load_items(section, config.seed, self._resolver, notes)
            photos = self._photos(design, items, in_source, notes)
            resample_by, clusters = resampling(section.resample_by, items)
            breakdowns = breakdown_columns(section.breakdowns, items)
        if all(item.page for item in items):
            scale = section.resize / max(items[0].width, items[0].height) if section.resize else 1
            design = replace(design, conditions=[each.at_dpi(section.page.dpi * scale) for each in design.conditions])
        return Dataset(
            name,
            items,
            design,
            shard_size=section.shard_size or config.shard_size,
            keep_images=config.keep_images,
            cleaning=section.cleaning,
            skipped=skipped,
            notes=notes,
            resample_by=resample_by,
            clusters=clusters,
            breakdowns=breakdowns,
            sampling=sampling,
            photos=photos,
        )

    def _photos(
        self, design: Design, items: list[Item], in_source: list[Item], notes: list[str]
    ) -> dict[str, dict[str, Item]]:
        photos = {}
        for condition in design.conditions:
            if condition.photos and condition.photos not in photos:
                pictures, every = ([each for item in own for each in item.pictures] for own in (items, in_source))
                with located(f"noises.{condition.noise}"):
                    folder = Path(condition.photos)
                    photos[condition.photos] = paired_photos(folder, pictures, every, self._resolver.manifest, notes)
        return photos

    def _asked(self, dataset: Dataset, section: DatasetConfig) -> list[_Asked]:
        """Each task of a dataset that some model is given."""
        place = f"datasets.{dataset.name}"
        with located(place):
            named = self._named_tasks[dataset.name]
            tasks = (named or [CAPTION]) if section.is_plain_folder else task_settings.tasks_for(named, dataset.items)
            texts = prompt_texts(section.prompts, [self._with_standard_prompt(task, section) for task in tasks])
            _check_templates(texts, dataset)
            with located("metrics"):
                own_metrics = task_settings.metrics_by_task(section.metrics, tasks)
        with located(f"{place}.decoding"):
            task_settings.check_decoding(section.decoding, [task.name for task in tasks])
        asked = []
        for task in tasks:
            with located(place):
                if section.cleaning not in task.cleanings:
                    raise unknown(f"`cleaning` for {task.name}", section.cleaning, task.cleanings)
                decoding = task_settings.task_decoding(task, self._config.decoding, section.decoding)
            if self._models_given(task):
                with located(f"{place}.metrics" if task.name in own_metrics else f"metrics.{task.name}"):
                    written = own_metrics.get(task.name, self._config.metrics.get(task.name))
                    if written is None or (section.circular and task.name == "vqa" and task.name not in own_metrics):
                        written = task_settings.default_metrics(task, dataset.items)
                    has_metrics = task.name in own_metrics or not section.is_plain_folder
                    specs = self._metrics(task, written) if has_metrics else []
                    task_settings.check_truth_of_metrics(task, specs, dataset.items, dataset.notes)
                with located(f"{place}.sample"):
                    check_sample(dataset, specs)
                prompts = [Prompt(name, text, decoding) for name, text in texts[task.name].items()]
                asked.append(_Asked(task, prompts, specs))
        return asked

    def _models_given(self, task: Task) -> dict[str, ModelSettings]:
        return {name: each for name, each in self._settings.items() if task.name in (each.tasks or self._tasks)}

    def _with_standard_prompt(self, task: Task, section: DatasetConfig) -> Task:
        if not section.benchmark or task.name != "vqa":
            return task
        standard = {STANDARD_PROMPT: find_benchmark(section.benchmark, self._resolver).prompt}
        return replace(task, prompts={**standard, **task.prompts})

    def _metrics(self, task: Task, written: object) -> list[MetricSpec]:
        def tokenizer() -> str:
            chosen = self._config.tokenizer
            return self._resolver.once("tokenizer", automatic_tokenizer) if chosen == "auto" else chosen

        return resolve_metrics(task_settings.task_metrics(task, written, self._resolver), self._resolver, tokenizer)

    def _cells(self, dataset: Dataset, asked: list[_Asked], models: Mapping[str, Model]) -> list[Cell]:
        cells: list[Cell] = []
        for task, prompts, specs in asked:
            given = self._models_given(task)
            for prompt in prompts:
                for name, settings in given.items():
                    with located(f"models.{name}, on {dataset.name}"):
                        own = _prompt_for(settings, dataset, task, prompt)
                    clean = Cell(dataset, task, own, dataset.conditions[0], models[name], specs, self._config.seed)
                    cells += _variants(clean, dataset.design)
                    if len(cells) > MOST_CELLS:
                        raise MurkbenchError(
                            f"datasets.{dataset.name}: it has more than the limit of {MOST_CELLS:,} cells"
                        )
        return cells


def _check_templates(texts: Mapping[str, Mapping[str, str]], dataset: Dataset) -> None:
    templates = [(name, text) for own in texts.values() for name, text in own.items() if is_template(text)]
    for name, text in templates:
        with located(f"prompts.{name}"):
            render(text, dataset.items[0])
        if unsent := fields_left_out(text, dataset.items):
            dataset.notes.append(f"the prompt {name} leaves out the items' {' and '.join(unsent)}")


def _prompt_for(settings: ModelSettings, dataset: Dataset, task: Task, prompt: Prompt) -> Prompt:
    """The prompt without what this model has no use for."""
    settings.check(task.like or task.name, prompt.decoding)
    if not settings.takes_prompt and any(map(task.question, dataset.items)):
        raise MurkbenchError("it takes no prompt, so it can't be told the questions. Set its `tasks`.")
    if not settings.takes_several_images and (several := [item.id for item in dataset.items if item.others]):
        raise MurkbenchError(
            f"with no chat template it takes one image, and these items have more: {listing(several, 5)}"
        )
    text = settings.prompt_for(task.name, prompt.text)
    return Prompt(prompt.name, text, prompt.decoding if settings.decodes else Decoding())


def _variants(clean: Cell, design: Design) -> Iterator[Cell]:
    """A cell is repeated only where a seed changes something."""
    noisy_prompts = [replace(clean.prompt, noise=noise) for noise in design.prompt_noises if clean.prompt.text]
    for condition in design.conditions:
        noisy = not condition.restoring and condition.noise in design.prompt_noise_with
        for prompt in [clean.prompt, *(noisy_prompts if noisy else [])]:
            seeded = design.repeats if prompt.noise or prompt.decoding.sampled else 1
            for repeat in [condition.repeat] if condition.random else range(seeded):
                yield replace(clean, condition=condition, prompt=prompt, seed=clean.seed + repeat, repeat=repeat)


def _check_analysis(options: AnalysisOptions, cells: list[Cell]) -> None:
    models = {cell.model.name: cell.model for cell in cells}
    methods = {method_of(model): model for model in models.values()}
    if options.reference_model not in (None, *models):
        raise unknown("reference_model", options.reference_model, models)
    if options.baseline not in (None, *models, *methods):
        raise unknown("method or model for `baseline`", options.baseline, methods | models)
    directed: dict[str, list[str]] = {}
    for cell in {(cell.dataset, cell.task): cell for cell in cells}.values():
        directed.setdefault(cell.task.name, []).extend(directed_outputs(cell.metrics))
    for task, metric in options.lead_metrics.items():
        if task not in directed:
            raise unknown("task of this study", task, directed)
        if metric not in directed[task]:
            raise unknown(f"lead metric for {task}", metric, dict.fromkeys(directed[task]))


def _check_report(options: ReportOptions, cells: list[Cell]) -> None:
    blocks = {(cell.dataset, cell.task): cell for cell in cells}.values()
    models = {cell.model.name: cell.model for cell in cells}
    options.check(
        {*models, *map(method_of, models.values())},
        {cell.condition.noise for cell in cells},
        {output for cell in blocks for spec in cell.metrics for output in spec.outputs},
        {cell.dataset.name for cell in blocks} | {cell.condition.family for cell in cells},
    )
