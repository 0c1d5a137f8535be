"""40 different cells of 1,000 captions against pycocoevalcap, cell by cell. Needs Java; takes ten minutes.

    python benchmarks/caption_metrics.py PREDICTIONS.jsonl

The file is in `murkbench score caption`'s format, with at least 1,000 lines.
"""

import contextlib
import io
import json
import random
import sys
import time
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from murkbench.datasets.items import Item
from murkbench.metrics.base import Corpus
from murkbench.metrics.resolution import choose_metrics, resolve_metrics
from murkbench.metrics.scoring import Scorer
from murkbench.metrics.tokenizers import Tokenizer
from murkbench.store.resolver import Resolver
from murkbench.tasks import TASKS

CELLS, ITEMS = 40, 1000


def make_cells(predictions: list[str]) -> list[list[str]]:
    """Each cell swaps two words of every caption for others, so that hardly any caption repeats."""
    chance = random.Random(0)
    vocabulary = [word for text in predictions for word in text.split() if word.isalpha() and len(word) > 3]

    def vary(text: str) -> str:
        words = text.split()
        for _ in range(2):
            words[chance.randrange(len(words))] = chance.choice(vocabulary)
        return " ".join(words)

    return [[vary(text) for text in predictions] for _ in range(CELLS)]


def with_murkbench(references: list[list[str]], cells: list[list[str]]) -> list[list[float]]:
    task, resolver = TASKS["caption"], Resolver(Path.cwd())
    chosen = choose_metrics(["bleu", "meteor", "rouge_l", "cider"], task.metrics, resolver)
    specs = resolve_metrics(chosen, resolver, lambda: "ptb")
    items = [Item(str(index), "", tuple(texts)) for index, texts in enumerate(references)]
    scores = []
    with Scorer(Corpus(items, Tokenizer("ptb"), Path.cwd())) as scorer:
        scorer.read_ahead(specs, cells)
        for cell in cells:
            sums = {spec.name: scorer.statistics(spec, cell)[0].sum(axis=0) for spec in specs}
            scores.append([float(v) for name in sums for v in task.metric(name).aggregate(sums[name], ITEMS).values()])
    return scores


def with_pycocoevalcap(references: list[list[str]], cell: list[str]) -> list[float]:
    truth = PTBTokenizer().tokenize({n: [{"caption": text} for text in texts] for n, texts in enumerate(references)})
    given = PTBTokenizer().tokenize({n: [{"caption": text}] for n, text in enumerate(cell)})
    with contextlib.redirect_stdout(io.StringIO()):
        bleu, *others = (metric.compute_score(truth, given)[0] for metric in (Bleu(4), Meteor(), Rouge(), Cider()))
    return [*bleu, *others]


if __name__ == "__main__":
    records = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()[:ITEMS]]
    references = [record["references"] for record in records]
    cells = make_cells([record["prediction"] for record in records])
    start = time.perf_counter()
    ours = with_murkbench(references, cells)
    middle = time.perf_counter()
    theirs = [with_pycocoevalcap(references, cell) for cell in cells]
    end = time.perf_counter()
    ratio = (end - middle) / (middle - start)
    gap = max(abs(a - b) for pair in zip(ours, theirs, strict=True) for a, b in zip(*pair, strict=True))
    print(f"{len({text for cell in cells for text in cell}):,} distinct captions; largest difference {gap:.1e}")
    print(f"murkbench {middle - start:.0f} s, pycocoevalcap {end - middle:.0f} s: {ratio:.1f} times as fast")
