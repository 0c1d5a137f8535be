"""From a plan to Snakemake's jobs: which files can be asked for, which job makes each, and a run's start and end."""
