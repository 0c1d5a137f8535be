from murkbench.jobs.draw import draw
from murkbench.jobs.entry import run_job

run_job(draw)
