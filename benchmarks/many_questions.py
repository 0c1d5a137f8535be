"""The time and memory of `plan` on a set of VQAv2's size and shape, and on a tenth of it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

QUESTIONS, IMAGES, ROWS_IN_A_FILE = 214_000, 40_000, 10_000


def write_set(folder: Path, questions: int, images: int) -> None:
    """As on the hub: each row has its image's bytes, and ten answers as objects."""
    rng = np.random.default_rng(0)
    jpegs = [cv2.imencode(".jpg", rng.integers(0, 256, (24, 32, 3), np.uint8))[1].tobytes() for _ in range(images)]

    def row(number: int) -> dict[str, object]:
        image = number * images // questions
        answers = [
            {"answer": f"thing {(number + n) % 999}", "answer_confidence": "yes", "answer_id": n} for n in range(10)
        ]
        return {
            "question_id": number,
            "image_id": image,
            "question": f"What is next to object number {number}?",
            "answer_type": ("yes/no", "number", "other")[number % 3],
            "answers": answers,
            "image": {"bytes": jpegs[image], "path": f"{image}.jpg"},
        }

    (folder / "data").mkdir(parents=True)
    for start in range(0, questions, ROWS_IN_A_FILE):
        rows = list(map(row, range(start, min(start + ROWS_IN_A_FILE, questions))))
        pq.write_table(pa.Table.from_pylist(rows), folder / f"data/validation-{start:06}-of-{questions}.parquet")


def plan_cost(folder: Path, share: float) -> tuple[float, float, float]:
    """Seconds, processor seconds and peak GB of a first `plan`, which decodes every image."""
    questions = round(QUESTIONS * share)
    write_set(folder / "set", questions, round(IMAGES * share))
    dataset = {"benchmark": "vqav2", "annotations": "set", "noises": {"gaussian_noise": "all", "fog": "all"}}
    model = {"base_url": "http://127.0.0.1:1/v1", "model": "never asked"}
    (folder / "config.yaml").write_text(json.dumps({"datasets": {"vqa": dataset}, "models": {"m": model}}))
    start = time.perf_counter()
    plan = subprocess.Popen([sys.executable, "-m", "murkbench", "plan", "--json"], cwd=folder, stdout=subprocess.PIPE)
    assert json.load(plan.stdout)["requests_missing"] == 11 * questions
    usage = os.wait4(plan.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


with tempfile.TemporaryDirectory() as name:
    tenth, whole = plan_cost(Path(name, "tenth"), 0.1), plan_cost(Path(name, "whole"), 1)
for title, (seconds, processor, memory) in (("a tenth", tenth), ("the whole", whole)):
    print(f"{title:10}{seconds:7.1f} s, {processor:.1f} s of processor time, {memory:.2f} GB")
print(f"ratio {whole[0] / tenth[0]:.1f}, and {whole[1] / tenth[1]:.1f} in processor time")
