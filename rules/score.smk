rule score:
    """Write the missing statistics of one dataset and task under scores/."""
    input:
        predictions=of_job(run.scoring_inputs),
    output:
        receipt=touch(f"{RUN}/score/{{job}}.done"),
    log:
        f"{RUN}/score/{{job}}.log",
    benchmark:
        f"{RUN}/score/{{job}}.tsv"
    conda:
        "../envs/metrics.yaml"
    threads: cpu_threads(locally=2)
    resources:
        **resources_of(),
    params:
        command=command("score"),
    shell:
        "{params.command} {wildcards.job} 2> {log:q}"
