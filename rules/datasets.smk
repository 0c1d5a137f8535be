rule pack:
    """Unpack or render the images of a dataset that has no image files."""
    output:
        originals=f"{RESULTS}/datasets/{{dataset}}/{{key}}.zip",
    log:
        f"{RUN}/pack/{{dataset}}-{{key}}.log",
    benchmark:
        f"{RUN}/pack/{{dataset}}-{{key}}.tsv"
    conda:
        "../envs/core.yaml"
    threads: cpu_threads(locally=4)
    resources:
        **resources_of(),
    params:
        command=command("pack"),
    shell:
        "{params.command} {wildcards.dataset} --threads {threads} 2> {log:q}"
