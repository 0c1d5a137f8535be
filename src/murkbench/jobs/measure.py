"""Measures how strong each condition is, on a dataset's first items."""

from statistics import fmean

from murkbench.analysis.strength import mean_squared_error, ssim
from murkbench.images import resize
from murkbench.jobs.degrade import Pictures
from murkbench.store.files import write_json
from murkbench.study.plan import ImageShard, Plan


def measure(plan: Plan, target: str, threads: int) -> None:
    """Store the error and SSIM of one dataset's unmeasured conditions."""
    name, conditions = list(plan.measuring.items())[int(target)]
    dataset, sample, pictures = plan.study.datasets[name], plan.files.sample(name), Pictures(plan)
    for index in conditions:
        errors, similarities = [], []
        for shard in dataset.shards[: len(sample)]:
            rows = [row for row in dataset.rows(shard) if row in sample]
            for _, picture in pictures.of(ImageShard(name, index, shard), rows):
                original = resize(pictures.originals(name).load(picture.item), dataset.conditions[index].resize)
                # A noise of the user's may change the size, and then there is nothing to compare.
                if original.shape == picture.pixels().shape:
                    errors.append(mean_squared_error(original, picture.pixels()))
                    similarities.append(ssim(original, picture.pixels()))
        means = {"squared_error": fmean(errors), "ssim": fmean(similarities)} if errors else {}
        write_json(plan.files.strength(name, index), {"n": len(errors), **means})
