"""How busy a model is kept, and how good the disk estimate is: `python benchmarks/busy.py photos|pages|disk`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import loopback
import skimage.data
import synthetic

MURKBENCH = Path(sys.executable).with_name("murkbench")
PAGES = {"tasks": ["ocr"], "noises": ["page_blur", "low_light_noise", "perspective"]}


def murkbench(folder: Path, *arguments: str) -> str:
    return subprocess.run([MURKBENCH, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def run(folder: Path, dataset: dict, delay: float, slots: int, keep_images: bool) -> None:
    with loopback.endpoint(delay, slots) as url:
        model = {"backend": "openai", "base_url": url, "model": "m", "concurrency": slots}
        config = {"results": f"results-{keep_images}", "keep_images": keep_images, "datasets": {"d": dataset}}
        config |= {"models": {"m": model}, "metrics": {"caption": ["rouge_l"], "ocr": ["wer"]}}
        (folder / "config.yaml").write_text(json.dumps(config))
        planned = json.loads(murkbench(folder, "plan", "--json"))["disk_bytes"]
        murkbench(folder, "run")
        usage = loopback.usage(url)
    sizes = {path: path.stat().st_size for path in (folder / config["results"]).rglob("*") if path.is_file()}
    images, used = sum(size for path, size in sizes.items() if "degraded" in path.parts), sum(sizes.values())
    print(
        f"keep_images {keep_images}: {usage['requests']:,} × {delay:g} s, {slots} slots {usage['busy']:.1%} busy."
        f" {used / 1e6:,.0f} MB stored, {images / 1e6:,.0f} of it images; `plan` said {planned / used:.2f} times that.",
        flush=True,
    )


def photos(folder: Path) -> None:
    synthetic.write_crops(folder, [skimage.data.coffee(), skimage.data.rocket()], 500, (640, 480))
    (folder / "captions.csv").write_text("image,caption\n" + "".join(f"{n}.jpg,a photo\n" for n in range(500)))
    noises = {"gaussian_noise": [3], "defocus_blur": [3], "jpeg_compression": [3]}
    for keep_images in (True, False):
        run(folder, {"annotations": "captions.csv", "shard_size": 50, "noises": noises}, 1, 32, keep_images)


def pages(folder: Path) -> None:
    run(folder, PAGES | {"questions": {"generate": "multiple_choice", "count": 10}}, 10, 8, keep_images=False)


def disk(folder: Path) -> None:
    run(folder, PAGES | {"questions": {"generate": "multiple_choice", "count": 8}}, 0, 4, keep_images=True)


with tempfile.TemporaryDirectory() as name:
    {"photos": photos, "pages": pages, "disk": disk}[sys.argv[1]](Path(name))
