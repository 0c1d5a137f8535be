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
    threads: 4
    params:
        command=command("pack"),
    shell:
        "{params.command} {wildcards.dataset} --threads {threads} 2> {log:q}"
