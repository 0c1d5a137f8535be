"""Scoring: cleans raw responses, and stores each metric's per-item statistics for each cell."""

from typing import Any

from murkbench.datasets.items import Item
from murkbench.images import Pixels
from murkbench.jobs.degrade import Pictures
from murkbench.jobs.progress import Progress
from murkbench.metrics.base import Corpus, MetricSpec
from murkbench.metrics.scoring import Scorer, tokenizer_of
from murkbench.metrics.tokenizers import Tokenizer
from murkbench.store.journal import Answer, read_journal
from murkbench.store.parquet import write_columns
from murkbench.store.predictions import read_predictions
from murkbench.study.grid import Cell
from murkbench.study.plan import Plan
from murkbench.tasks import TASKS

_TEXTS_AT_ONCE = 50_000


def score(plan: Plan, target: str, threads: int) -> None:
    """Score the missing cells of one dataset and task."""
    job = plan.scoring[int(target)]
    dataset, task, specs = plan.study.datasets[job.dataset], TASKS[job.task], plan.study.metrics[job.task]
    pictures = Pictures(plan)

    def load_image(item: Item) -> Pixels:
        original: Pixels = pictures.originals(dataset.name).load(item)
        return original

    corpus = Corpus(dataset.items, Tokenizer(tokenizer_of(specs)), plan.files.layout.cache, load_image)
    cells = [plan.study.cells[index] for index in job.cells]
    # One after the other, so that Java and a neural model are never in memory together.
    passes = [own for tokenized in (True, False) if (own := [s for s in specs if bool(s.tokenizer) == tokenized])]
    progress = Progress(f"scoring {dataset.name}, {task.name}", len(cells) * len(specs), "scores")
    cells_at_once = max(1, _TEXTS_AT_ONCE // len(dataset.items))
    for own in passes:
        with Scorer(corpus, task.metrics) as scorer:
            for start in range(0, len(cells), cells_at_once):
                _score_cells(plan, scorer, cells[start : start + cells_at_once], own, progress)


def _score_cells(plan: Plan, scorer: Scorer, cells: list[Cell], specs: list[MetricSpec], progress: Progress) -> None:
    dataset, task = plan.study.datasets[cells[0].dataset], TASKS[cells[0].task]
    responses = [_cleaned_responses(plan, cell) for cell in cells]
    missing = [[spec for spec in specs if not plan.files.scores(cell, spec).exists()] for cell in cells]
    scorer.read_ahead([spec for each in missing for spec in each], [texts for texts, _ in responses])
    for cell, (texts, rows), cell_specs in zip(cells, responses, missing, strict=True):
        for spec in cell_specs:
            statistics, warnings = scorer.statistics(spec, texts)
            columns = dict(zip(task.metric(spec.name).columns, statistics[rows].T, strict=True))
            metadata = {"signature": task.signature(spec, dataset.cleaning), "warnings": warnings}
            path = plan.files.scores(cell, spec)
            path = path if len(rows) == len(dataset.items) else plan.provisional(path)
            write_columns(path, {"id": [dataset.items[row].id for row in rows], **columns}, metadata)
        progress.advance(len(specs))


def _cleaned_responses(plan: Plan, cell: Cell) -> tuple[list[str], list[int]]:
    """Each item's text, and the rows that were answered. Stores them too, with what the tables count."""
    dataset, answers = plan.study.datasets[cell.dataset], _answers(plan, cell)
    texts = {row: TASKS[cell.task].clean(dataset.cleaning, answer.response.text) for row, answer in answers.items()}
    path = plan.files.responses(cell)
    if not path.exists():
        columns: dict[str, list[Any]] = {
            "id": [dataset.items[row].id for row in answers],
            "text": list(texts.values()),
            "cut_off": [answer.response.finish_reason == "length" for answer in answers.values()],
            "pixels": [answer.pixels for answer in answers.values()],
        }
        write_columns(path if len(answers) == len(dataset.items) else plan.provisional(path), columns, {})
    # A failed request holds its place with no text, and its statistics are dropped.
    return [texts.get(row, "") for row in range(len(dataset.items))], list(answers)


def _answers(plan: Plan, cell: Cell) -> dict[int, Answer]:
    dataset, names = plan.study.datasets[cell.dataset], plan.files.request_items(cell)
    answers: dict[int, Answer] = {}
    journal = None
    for shard in dataset.shards:
        path, rows = plan.files.predictions(cell, shard), dataset.rows(shard)
        if path.exists() or not plan.study.tolerated_failures(cell):
            answers |= zip(rows, read_predictions(path, [dataset.items[row].id for row in rows]), strict=True)
        else:
            journal = journal or read_journal(plan.files.journal(cell))
            answers |= {row: journal[names[row]] for row in rows if names[row] in journal}
    return answers
