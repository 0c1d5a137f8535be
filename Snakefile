# The study is config.yaml, or the file given to `murkbench run` or to --configfile.

from snakemake.utils import min_version

from murkbench.cli.launcher import Launch

min_version("9.27")

launch = Launch(workflow)


include: "rules/common.smk"
include: "rules/datasets.smk"
include: "rules/degrade.smk"
include: "rules/infer.smk"
include: "rules/score.smk"
include: "rules/report.smk"


onstart:
    launch.start()


onsuccess:
    launch.succeed()


onerror:
    launch.fail()


rule all:
    default_target: True
    input:
        # Named here because Snakemake skips a missing file that only an existing one depends on.
        receipts=launch.paths(run.receipts()),
        stamp=launch.path(run.stamp),
        tables=launch.paths(run.tables()),
        figures=launch.paths(run.figures()),
    output:
        # New for each run, so that one with nothing to do still ends with the scores.
        touch(f"{RUN}/all.done"),
    localrule: True
