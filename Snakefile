# The study is config.yaml, or the file given to `murkbench run` or to --configfile.

from snakemake.utils import min_version

from murkbench.cli.launch import Launch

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
        results=launch.paths(run.targets()),
    output:
        # New for each run, so that one with nothing to do still ends with the scores.
        touch(f"{RUN}/all.done"),
    localrule: True
