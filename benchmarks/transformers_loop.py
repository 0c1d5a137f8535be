"""The transformers backend against a bare batched loop: SmolVLM-256M, the same images, in turns."""

import json
import tempfile
import time
from pathlib import Path

import skimage.data
import synthetic
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from murkbench.jobs.infer import infer
from murkbench.store.journal import read_journal
from murkbench.study.build import load_grid
from murkbench.study.config import Source
from murkbench.study.plan import make_plan
from murkbench.threads import available_cores

IMAGES, BATCH, TOKENS, ROUNDS = 16, 8, 30, 2


def bare_loop(checkpoint, prompt, files):
    processor = AutoProcessor.from_pretrained(checkpoint.location, revision=checkpoint.commit, padding_side="left")
    processor.image_processor.do_image_splitting = False
    model = AutoModelForImageTextToText.from_pretrained(
        checkpoint.location, revision=checkpoint.commit, dtype="float32"
    )
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}]
    text, captions = processor.apply_chat_template(chat, add_generation_prompt=True), []
    for start in range(0, len(files), BATCH):
        images = [[Image.open(file).convert("RGB")] for file in files[start : start + BATCH]]
        inputs = processor(text=[text] * len(images), images=images, padding=True, return_tensors="pt")
        with torch.inference_mode():
            tokens = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)
        captions += processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return captions


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    synthetic.write_crops(folder, [skimage.data.coffee(), skimage.data.chelsea(), skimage.data.rocket()], IMAGES)
    (folder / "captions.csv").write_text("image,caption\n" + "".join(f"{n}.jpg,a photo\n" for n in range(IMAGES)))
    model = {"dtype": "float32", "batch_size": BATCH, "device": "cpu", "processor": {"do_image_splitting": False}}
    config = {"datasets": {"d": {"annotations": "captions.csv", "decoding": {"max_tokens": TOKENS}}}}
    config |= {"models": {"smolvlm-256m": model}, "metrics": {"caption": ["rouge_l"]}}
    torch.set_num_threads(available_cores())
    ours, bare = [], []
    for turn in range(ROUNDS):
        (folder / "config.yaml").write_text(json.dumps(config | {"results": f"results{turn}"}))
        grid, _ = load_grid(Source.read(folder / "config.yaml"))
        plan, cell, items = make_plan(grid, grid.cells), grid.cells[0], grid.datasets["d"].items
        start = time.perf_counter()
        captions = bare_loop(cell.model.checkpoint, cell.prompt.text, [item.file for item in items])
        bare.append(time.perf_counter() - start)
        start = time.perf_counter()
        infer(grid.layout, plan.batches, available_cores())
        ours.append(time.perf_counter() - start)
        answers = read_journal(grid.layout.root / cell.journal)
        assert [answers[item.digest].response.text for item in items] == captions
print(f"bare loop {min(bare):.1f} s, backend {min(ours):.1f} s: {min(ours) / min(bare):.3f} times, the same captions")
