from murkbench.jobs.entry import run_job
from murkbench.jobs.tabulate import tabulate

run_job(tabulate)
