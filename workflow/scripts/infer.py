from murkbench.jobs.entry import run_job
from murkbench.jobs.infer import infer

run_job(infer)
