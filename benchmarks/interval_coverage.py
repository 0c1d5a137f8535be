"""Coverage and false alarms: `python benchmarks/interval_coverage.py PREDICTIONS`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import simulation

from murkbench.metrics.ngrams import Cider

TRIALS = 2000

items, predictions = simulation.read_population(Path(sys.argv[1]))
names = ["bleu", "meteor", "rouge_l", "cider", "length_ratio", "similarity"]
population = simulation.statistics_of(items, predictions, names, "ptb")
print(f"{TRIALS:,} samples of {simulation.SAMPLE} from {len(items):,} items\n{'metric':14}coverage  false alarms")
for metric, statistics in population.items():
    alarms = simulation.false_alarms(metric, statistics, TRIALS)
    for output, share in simulation.coverage(metric, statistics, TRIALS).items():
        print(f"{output:14}{share:8.1%}{alarms[output]:14.1%}", flush=True)


def with_own_idf(rows):
    """With NLTK's tokeniser, which needs no Java started for each sample."""
    return simulation.statistics_of([items[n] for n in rows], [predictions[n] for n in rows], ["cider"])[Cider]


share = simulation.coverage(Cider, with_own_idf(range(len(items))), 200, with_own_idf)["cider"]
print(f"CIDEr with each sample's own IDF covers the whole corpus's CIDEr in {share:.1%} of 200 samples")
