"""`plan`, a run with nothing to do, and each job's memory, with the captioning study's whole grid finished.

`python benchmarks/scale.py FOLDER` leaves the studies in FOLDER, where their reports can be looked at.
"""

import contextlib
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import synthetic

BIN = Path(sys.executable).parent
# A scoring job works on this many responses at a time, so more would take longer and no more memory.
RESCORED_RESPONSES = 50_000
Costs = dict[str, tuple[float, float]]


def measured(folder: Path, *arguments: str) -> Costs:
    """Seconds and peak GB of the command itself, and of each job with its children."""
    start, peaks, seen = time.perf_counter(), Counter(), {}
    with (folder / "benchmark.log").open("a") as log:
        process = psutil.Popen([BIN / "murkbench", *arguments], cwd=folder, stdout=log, stderr=log)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            now = Counter({"": process.memory_info().rss})
            for job in process.children():
                words = " ".join(job.cmdline()).split()
                if name := next((Path(word).stem for word in words if "/scripts/" in word), None):
                    now[name] += sum(each.memory_info().rss for each in (job, *job.children(recursive=True)))
                    seen[name] = seen.get(name, (time.perf_counter(),))[0], time.perf_counter()
            peaks |= now
        time.sleep(0.1)
    assert process.returncode == 0, f"see {folder}/benchmark.log"
    seen[""] = start, time.perf_counter()
    return {name: (last - first, peaks[name] / 1e9) for name, (first, last) in seen.items()}


def study_costs(folder: Path, sizes: tuple[int, int], models: int, prompts: int, rescored: int) -> Costs:
    files = synthetic.finish(synthetic.captioning_study(folder, sizes, models, prompts))
    for cell in files.study.cells[-rescored:]:
        for path in files.all_scores(cell):
            path.unlink()
    jobs = {f"job {name}": cost for name, cost in measured(folder, "run").items() if name}
    return jobs | {"plan": measured(folder, "plan")[""], "idle run": measured(folder, "run")[""]}


def bare_start(folder: Path) -> float:
    folder.mkdir(parents=True)
    (folder / "Snakefile").write_text("rule all:\n    input: []\n")
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([BIN / "snakemake", "--cores", "2"], cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


root = Path(sys.argv[1])
whole = study_costs(root / "whole", (1000, 4500), 8, 3, RESCORED_RESPONSES // 4500)
bare = bare_start(root / "bare")
print(f"8 models, 3 prompts, 40 conditions, 5,500 items. A bare Snakemake start takes {bare:.2f} s.")
for name, (seconds, memory) in whole.items():
    print(f"  {name:14}{seconds:7.1f} s {seconds / bare:7.1f} starts {memory:6.2f} GB", flush=True)
small, large = (study_costs(root / f"x{times}", (1000 * times, 4500 * times), 1, 1, 1) for times in (1, 10))
print("1 model, 1 prompt: 55,000 items against 5,500.")
for name in small:
    print(f"  {name:14}{large[name][0] / small[name][0]:7.1f} × time {large[name][1] / small[name][1]:5.1f} × memory")
