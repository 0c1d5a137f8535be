# `murkbench run --profile slurm`. The account and partitions go under `cluster` in the study's config.
executor: slurm
jobs: 50
# Each retry goes on from the journal, with more memory.
retries: 3
latency-wait: 60
local-cores: 2
# With sacct, a cancelled job can hang the run, and a cluster without accounting never reports an end.
slurm-status-command: squeue
