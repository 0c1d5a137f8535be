import shlex
import sys
from pathlib import Path

run = launch.run

RESULTS = launch.path(run.layout.root)
RUN = launch.path(run.folder)


wildcard_constraints:
    job=r"\d+",
    key="[0-9a-f]+",
    dataset="[^/]+",
    noise="[^/]+",
    level="[^/]+",


def command(script):
    """A job's command, with the frozen plan as its first argument. Being a function, it is not expanded."""
    # -P keeps a script from standing in for a package of the same name.
    words = [sys.executable, "-P", Path(workflow.basedir, "workflow", "scripts", f"{script}.py"), run.plan_file]
    return lambda wildcards: shlex.join(map(str, words))


def of_job(inputs):
    return lambda wildcards: launch.paths(inputs(int(wildcards.job)))


def image_shard(wildcards):
    names = (wildcards.dataset, wildcards.noise, wildcards.level, f"{wildcards.key}.parquet")
    return run.missing_image_shards[run.layout.root.joinpath("degraded", *names)]


def degrade_target(wildcards):
    shard = image_shard(wildcards)
    return f"{wildcards.dataset}:{shard.condition}:{shard.shard}"


def degrade_inputs(wildcards):
    return launch.paths(run.missing_pack(image_shard(wildcards).dataset))


def inference_threads(wildcards):
    """A model that runs here takes every core, so that two never share a GPU. An endpoint's job only feeds it."""
    cores = workflow.cores or 1
    return cores if run.computes_here(int(wildcards.job)) else max(1, min(cores // 2, 4))
