rule stamp:
    """An empty file named by the study's key. A new key makes the tables and figures again."""
    output:
        stamp=touch(launch.path(run.stamp)),
    localrule: True


rule tabulate:
    input:
        statistics=launch.paths(run.table_inputs()),
        stamp=rules.stamp.output.stamp,
        outdated=launch.nudge(),
    output:
        tables=launch.paths(run.tables()),
    log:
        f"{RUN}/tabulate.log",
    localrule: True
    conda:
        "../envs/core.yaml"
    params:
        command=command("tabulate"),
    shell:
        "{params.command} 2> {log:q}"


rule draw:
    """Also writes figures/ and tables/paper/, whose files depend on the scores."""
    input:
        tables=rules.tabulate.output.tables,
    output:
        report=launch.path(run.layout.report),
    log:
        f"{RUN}/draw.log",
    localrule: True
    conda:
        "../envs/core.yaml"
    params:
        command=command("draw"),
    shell:
        "{params.command} 2> {log:q}"
