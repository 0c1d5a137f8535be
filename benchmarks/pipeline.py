"""The whole pipeline against lmms-eval, with an endpoint that answers at once.

`python benchmarks/pipeline.py CAPTIONS.json IMAGES LMMS_PYTHON`, where LMMS_PYTHON is that of an environment with
`pip install lmms-eval==0.7.3 'filelock<3.25'`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loopback
import pyarrow as pa
import pyarrow.parquet as pq
import synthetic

from murkbench import load_image
from murkbench.datasets.annotations import read_annotations

ITEMS = 1000
NOISES = {noise: [1, 3, 5] for noise in ("gaussian_noise", "defocus_blur", "jpeg_compression")}


def write_dataset(folder: Path, captions: Path, images: Path) -> None:
    """One Parquet file, which both tools read."""
    items = read_annotations(captions).items
    synthetic.write_crops(folder / "crops", [load_image(images / item.image) for item in items], ITEMS)
    crops = [(folder / f"crops/{n}.jpg").read_bytes() for n in range(ITEMS)]
    assert len(set(crops)) == ITEMS
    rows = [
        {"image": {"bytes": data, "path": f"{n}.jpg"}, "img_id": str(n), "caption": items[n % len(items)].references}
        for n, data in enumerate(crops)
    ]
    features = {"huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=features), folder / "test.parquet")


def ours(folder: Path, url: str) -> list[str]:
    config = {"tokenizer": "ptb", "datasets": {"crops": {"annotations": "test.parquet", "noises": NOISES}}}
    config["models"] = {"m": {"backend": "openai", "base_url": url, "model": "m", "concurrency": 32}}
    config["metrics"] = {"caption": ["bleu", "meteor", "rouge_l", "cider"]}
    (folder / "config.yaml").write_text(json.dumps(config))
    return [sys.executable, "-m", "murkbench", "run"]


def theirs(folder: Path, url: str) -> list[str]:
    """Its own flickr30k task, pointed at the local file."""
    python = sys.argv[3]
    shipped = next(Path(python).parents[1].glob("lib/*/site-packages/lmms_eval/tasks/flickr30k"))
    (folder / "task").mkdir()
    shutil.copy(shipped / "utils.py", folder / "task")
    rest = (shipped / "flickr30k_test.yaml").read_text().partition("test_split:")
    source = (
        f"dataset_path: parquet\ndataset_kwargs: {{data_files: {{test: {folder}/test.parquet}}}}\ntask: local_flickr\n"
    )
    (folder / "task/crops.yaml").write_text(source + "".join(rest[1:]))
    model = f"model_version=m,base_url={url},api_key=none,httpx_trust_env=False"
    options = ["--model", "openai", "--model_args", model, "--tasks", "local_flickr", "--include_path", "task"]
    return [python, "-m", "lmms_eval", *options, "--output_path", "out"]


with tempfile.TemporaryDirectory() as name:
    folder, rates = Path(name), []
    write_dataset(folder, Path(sys.argv[1]), Path(sys.argv[2]))
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": f"{name}/hub"}
    for tool, command, wanted in (("lmms-eval", theirs, ITEMS), ("murkbench", ours, 10 * ITEMS)):
        with loopback.endpoint() as url:
            arguments, start = command(folder, url), time.perf_counter()
            done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
            seconds = time.perf_counter() - start
            assert done.returncode == 0 and "meteor" in done.stdout.lower(), done.stdout[-3000:] + done.stderr[-3000:]
            assert loopback.usage(url)["requests"] == wanted
        rates.append(wanted / seconds)
        print(f"{tool}: {wanted:,} items in {seconds:.0f} s, {rates[-1]:.1f} a second", flush=True)
print(f"ratio {rates[1] / rates[0]:.2f}")
