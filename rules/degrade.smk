rule degrade:
    """Store one shard of a dataset under one condition."""
    input:
        originals=degrade_inputs,
    output:
        images=f"{RESULTS}/degraded/{{dataset}}/{{noise}}/{{level}}/{{key}}.parquet",
    log:
        f"{RUN}/degrade/{{dataset}}-{{noise}}-{{level}}-{{key}}.log",
    benchmark:
        f"{RUN}/degrade/{{dataset}}-{{noise}}-{{level}}-{{key}}.tsv"
    conda:
        "../envs/core.yaml"
    threads: cpu_threads(locally=1)
    resources:
        **resources_of(),
    params:
        command=command("degrade"),
        target=degrade_target,
    shell:
        "{params.command} {params.target} --threads {threads} 2> {log:q}"


rule degraded_sets:
    """Store every degraded set of the study, even those that no request needs. Asks no model."""
    input:
        images=lambda wildcards: launch.paths(list(run.missing_image_shards)),
    localrule: True


rule measure:
    """Measure the strength of a dataset's conditions."""
    input:
        images=of_job(run.measuring_inputs),
    output:
        receipt=touch(f"{RUN}/measure/{{job}}.done"),
    log:
        f"{RUN}/measure/{{job}}.log",
    benchmark:
        f"{RUN}/measure/{{job}}.tsv"
    conda:
        "../envs/core.yaml"
    resources:
        **resources_of(),
    params:
        command=command("measure"),
    shell:
        "{params.command} {wildcards.job} 2> {log:q}"
