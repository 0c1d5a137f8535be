rule pack:
    """Unpack the images of a dataset that has no image files."""
    output:
        originals=f"{RESULTS}/datasets/{{dataset}}/{{key}}.zip",
    log:
        f"{RUN}/pack/{{dataset}}-{{key}}.log",
    benchmark:
        f"{RUN}/pack/{{dataset}}-{{key}}.tsv"
    conda:
        "../envs/core.yaml"
    params:
        command=command("pack"),
    shell:
        "{params.command} {wildcards.dataset} 2> {log:q}"
