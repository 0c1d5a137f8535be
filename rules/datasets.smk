PACK = "pack/{dataset}"


rule pack:
    """Unpack or render the images of a dataset that has no image files."""
    input:
        earlier_jobs(PACK),
    output:
        originals=f"{RESULTS}/datasets/{{dataset}}/{{key}}.zip",
    log:
        f"{RUN}/{PACK}-{{key}}.log",
    benchmark:
        f"{RUN}/{PACK}-{{key}}.tsv"
    conda:
        "../envs/core.yaml"
    threads: threads_of(PACK)
    resources:
        **resources_of(PACK),
    params:
        command=command(PACK),
    shell:
        RUN_JOB
