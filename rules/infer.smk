rule infer:
    """Load one model, and put the responses that are missing into the journal."""
    input:
        images=of_job(run.inference_inputs),
    output:
        receipt=touch(f"{RUN}/infer/{{job}}.done"),
    log:
        f"{RUN}/infer/{{job}}.log",
    benchmark:
        f"{RUN}/infer/{{job}}.tsv"
    conda:
        "../envs/core.yaml"
    threads: inference_threads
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
