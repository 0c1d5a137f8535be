from murkbench.jobs.entry import run_job
from murkbench.jobs.measure import measure

run_job(measure)
