from murkbench.jobs.entry import run_job
from murkbench.jobs.score import score

run_job(score)
