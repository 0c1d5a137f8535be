from murkbench.jobs.assemble import assemble
from murkbench.jobs.entry import run_job

run_job(assemble)
