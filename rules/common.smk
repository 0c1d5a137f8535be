from murkbench.study.cluster import job_resources

run = launch.run

RESULTS = launch.path(run.layout.root)
RUN = launch.path(run.folder)


wildcard_constraints:
    run="[^/]+",
    job=r"\d+",
    key="[0-9a-f]+",
    dataset="[^/]+",
    noise="[^/]+",
    level="[^/]+",


def command(script):
    """A function, so that Snakemake reads no braces in it as wildcards."""
    return lambda wildcards: launch.command(script)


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


def model_of(wildcards):
    return run.model_settings(int(wildcards.job))


def resources_of(model=lambda wildcards: None):
    """A rule's resources, from the model's settings or else from the config's `cluster`."""

    def resource(name):
        return lambda wildcards, attempt: job_resources(run.plan.study.cluster, model(wildcards), attempt)[name]

    return {name: resource(name) for name in job_resources(run.plan.study.cluster, None, 1)}


def cpu_threads(locally):
    return lambda wildcards: launch.threads(None, locally)


def inference_environment(wildcards):
    return f"{workflow.basedir}/envs/{model_of(wildcards).environment}.yaml"
