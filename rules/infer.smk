rule infer:
    """Load one model, and put the responses that are missing into the journal."""
    input:
        images=of_job(run.inference_inputs),
    output:
        # As a wildcard, the run's name gets into the SLURM job's comment, where a later run looks for it.
        receipt=touch(f"{RESULTS}/runs/{{run}}/infer/{{job}}.done"),
    log:
        f"{RESULTS}/runs/{{run}}/infer/{{job}}.log",
    benchmark:
        f"{RESULTS}/runs/{{run}}/infer/{{job}}.tsv"
    conda:
        inference_environment
    threads: lambda wildcards: launch.threads(model_of(wildcards), locally=4)
    resources:
        **resources_of(model_of),
    params:
        command=command("infer"),
    shell:
        "{params.command} {wildcards.job} --threads {threads} 2> {log:q}"


rule assemble:
    """Write one model's missing shards under predictions/ from the journal."""
    input:
        answers=of_job(run.assembly_inputs),
    output:
        receipt=touch(f"{RUN}/assemble/{{job}}.done"),
    log:
        f"{RUN}/assemble/{{job}}.log",
    localrule: True
    conda:
        "../envs/core.yaml"
    params:
        command=command("assemble"),
    shell:
        "{params.command} {wildcards.job} 2> {log:q}"
