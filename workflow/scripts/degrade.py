from murkbench.jobs.degrade import degrade
from murkbench.jobs.entry import run_job

run_job(degrade)
