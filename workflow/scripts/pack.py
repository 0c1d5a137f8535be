from murkbench.jobs.degrade import pack
from murkbench.jobs.entry import run_job

run_job(pack)
