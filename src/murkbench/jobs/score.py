"""Scoring: cleans raw responses, and stores each metric's per-item statistics for each cell."""

from murkbench.datasets.items import Item
from murkbench.images import Pixels
from murkbench.jobs.degrade import Pictures
from murkbench.jobs.progress import Progress
from murkbench.metrics.base import Corpus
from murkbench.metrics.scoring import Scorer, tokenizer_of
from murkbench.metrics.tokenizers import Tokenizer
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
    ids = [item.id for item in dataset.items]
    pictures = Pictures(plan)

    def load_image(item: Item) -> Pixels:
        original: Pixels = pictures.originals(dataset.name).load(item)
        return original

    corpus = Corpus(dataset.items, Tokenizer(tokenizer_of(specs)), plan.files.layout.cache, load_image)
    progress = Progress(f"scoring {dataset.name}, {task.name}", len(job.cells), "cells")
    cells_at_once = max(1, _TEXTS_AT_ONCE // len(ids))
    with Scorer(corpus, task.metrics) as scorer:
        for start in range(0, len(job.cells), cells_at_once):
            cells = [plan.study.cells[index] for index in job.cells[start : start + cells_at_once]]
            texts = [_cleaned_responses(plan, cell) for cell in cells]
            missing = [[spec for spec in specs if not plan.files.scores(cell, spec).exists()] for cell in cells]
            scorer.read_ahead([spec for each in missing for spec in each], texts)
            for cell, predictions, cell_specs in zip(cells, texts, missing, strict=True):
                for spec in cell_specs:
                    statistics, warnings = scorer.statistics(spec, predictions)
                    columns = {
                        "id": ids,
                        **dict(zip(task.metric(spec.name).columns, statistics.T, strict=True)),
                    }
                    metadata = {"signature": task.signature(spec, dataset.cleaning), "warnings": warnings}
                    write_columns(plan.files.scores(cell, spec), columns, metadata)
                progress.advance()


def _cleaned_responses(plan: Plan, cell: Cell) -> list[str]:
    """Stores them too, with what the tables count."""
    dataset = plan.study.datasets[cell.dataset]
    ids = [item.id for item in dataset.items]
    answers = [
        answer
        for shard in dataset.shards
        for answer in read_predictions(plan.files.predictions(cell, shard), [ids[row] for row in dataset.rows(shard)])
    ]
    texts = [TASKS[cell.task].clean(dataset.cleaning, answer.response.text) for answer in answers]
    if not plan.files.responses(cell).exists():
        cut_off = [answer.response.finish_reason == "length" for answer in answers]
        pixels = [answer.pixels for answer in answers]
        write_columns(plan.files.responses(cell), {"id": ids, "text": texts, "cut_off": cut_off, "pixels": pixels}, {})
    return texts
