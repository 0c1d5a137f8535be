# Snakemake reads this by itself, with or without `murkbench run`.
# One model that fails doesn't stop the others.
keep-going: true
# murkbench's leases replace Snakemake's lock, which would outlive a killed run.
nolock: true
rerun-incomplete: true
# Keys decide what is stale, so Snakemake has nothing to remember.
rerun-triggers: [mtime]
drop-metadata: true
scheduler: greedy
quiet: [rules, host, reason]
