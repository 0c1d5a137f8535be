"""A small study on disk, and two ways to run it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from murkbench.cli.common import WORKFLOW
from murkbench.jobs.assemble import assemble
from murkbench.jobs.degrade import degrade, pack
from murkbench.jobs.draw import draw
from murkbench.jobs.infer import infer
from murkbench.jobs.measure import measure
from murkbench.jobs.score import score
from murkbench.jobs.tabulate import tabulate
from murkbench.report.tables import read_csv
from murkbench.store.layout import slug
from murkbench.study.build import load_study
from murkbench.study.plan import Plan, make_plan
from murkbench.study.run import Run
from murkbench.study.selection import selected_cells

BIN = Path(sys.executable).parent
ITEMS = 6


def write_image(path, seed, size=(48, 36)):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).save(path)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def alive(pids):
    statuses = {process.pid: process.info["status"] for process in psutil.process_iter(["status"])}
    return [pid for pid in pids if statuses.get(pid, "zombie") != "zombie"]


class StudyFolder:
    """Four of six images, clean and under two levels of noise: 12 requests. Change `config`, then run."""

    def __init__(self, root, endpoint):
        self.root, self.endpoint = root, endpoint
        (root / "images").mkdir(parents=True)
        for number in range(ITEMS):
            write_image(root / "images" / f"{number}.png", number)
        self.captions = {n: [f"a red dog runs on the grass {n}", f"two cats near a {n}"] for n in range(ITEMS)}
        self.dataset = {"annotations": "captions.json", "images": "images", "limit": 4}
        self.dataset["noises"] = {"gaussian_noise": ["low", "high"]}
        self.config = {
            "tokenizer": "nltk",
            "datasets": {"photos": self.dataset},
            "models": {"first": self.served("first")},
            "metrics": {"caption": ["rouge_l"]},
        }

    @property
    def results(self):
        return self.root / "results"

    def served(self, name, **fields):
        return {"backend": "openai", "base_url": self.endpoint.url, "model": name, **fields}

    def on_vllm(self, name, fault=None, **fields):
        """A model behind the stand-in for vLLM, which passes its requests to the endpoint."""
        (self.root / name).mkdir(exist_ok=True)
        (self.root / name / "weights").write_text(name)
        command = [sys.executable, str(Path(__file__).with_name("fake_vllm.py")), "--upstream", self.endpoint.url]
        command += ["--records", str(self.root / "servers"), *(["--fault", fault] if fault else [])]
        return {"backend": "vllm", "model": name, "command": command, **fields}

    def servers(self):
        return [json.loads(path.read_text()) for path in sorted(self.root.glob("servers/*.json"))]

    def write(self):
        images = [{"id": number, "file_name": f"{number}.png"} for number in self.captions]
        annotations = [{"image_id": n, "caption": text} for n, texts in self.captions.items() for text in texts]
        files = {"captions.json": {"images": images, "annotations": annotations}, "config.yaml": self.config}
        for name, content in files.items():
            path, text = self.root / name, json.dumps(content, indent=1)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)
        return self.root / "config.yaml"

    def start(self, *arguments, command="run", **options):
        """Start the real command, in a process group of its own."""
        self.write()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [BIN / "murkbench", command, *arguments], cwd=self.root, process_group=0, **pipes, **options
        )

    def run(self, *arguments, status=0, **options):
        """Run the real command through Snakemake, and give the number of requests that it sent."""
        process = self.start(*arguments, **options)
        self.output = process.communicate(timeout=600)[0]
        assert process.returncode == status, self.output
        assert "Traceback" not in self.output
        return len(self.endpoint.take())

    def snakemake(self, *arguments):
        command = [BIN / "snakemake", "--snakefile", WORKFLOW / "Snakefile", *arguments]
        return subprocess.run(command, cwd=self.write().parent, capture_output=True, text=True, env=os.environ)

    def plan(self, only=""):
        study, self.resolver = load_study(self.write())
        return make_plan(study, selected_cells(study, only))

    def run_jobs(self, only="", drawn=False):
        """As `run`, but calls the plan's jobs in this process: many times quicker."""
        run = Run(self.plan(only))
        run.start(self.resolver)
        try:
            plan = self.last_plan = Plan.thaw(run.plan_file)
            for name in plan.study.datasets:
                if run.missing_pack(name):
                    pack(plan, slug(name), 1)
            for index, job in enumerate(plan.inference):
                for shard in plan.shards_to_store(job):
                    degrade(plan, f"{slug(shard.dataset)}:{shard.condition}:{shard.shard}", 1)
                infer(plan, str(index), 1)
            for job, targets in ((assemble, plan.assembly), (score, plan.scoring), (measure, plan.measuring)):
                for index in range(len(targets)):
                    job(plan, str(index), 1)
            run.stamp.parent.mkdir(exist_ok=True)
            run.stamp.touch()
            tabulate(plan, "", 1)
            if drawn:
                draw(plan, "", 1)
        finally:
            run.finish()
        return len(self.endpoint.take())

    def table(self, name="scores"):
        return read_csv(self.results / "tables" / f"{name}.csv")

    def values(self):
        return [(row["noise"], row["level"], row["metric"], row["value"], row["ci_low"]) for row in self.table()]

    def warnings(self):
        return (self.results / "tables/warnings.txt").read_text()
