"""Against a real vLLM. MURKBENCH_TEST_VLLM is its command, and MURKBENCH_TEST_VLLM_ARGS any flags it needs."""

import json
import os

import psutil


def test_vllm_gives_the_captions_of_transformers_and_leaves_no_process(study):
    settings = {"model": "smolvlm-256m", "processor": {"do_image_splitting": False}}
    served = {"backend": "vllm", "command": os.environ["MURKBENCH_TEST_VLLM"], "max_model_len": 2048}
    served["server_args"] = os.environ.get("MURKBENCH_TEST_VLLM_ARGS", "")
    study.config["models"] = {"served": settings | served, "loaded": settings}
    source = {"annotations": "package:murkbench/demo/captions.json", "images": "package:skimage/data"}
    # The second limit is past the context, and the third is past what the prompt leaves of it.
    study.config["datasets"] = {
        f"limit-{n}": source | {"limit": 4, "decoding": {"max_tokens": n}} for n in (30, 8192, 2040)
    }
    mark = f"mark-{os.getpid()}"
    process = study.start(env=os.environ | {"MURKBENCH_TEST_MARK": mark})
    output = process.communicate(timeout=1500)[0]
    assert process.returncode == 0, output

    def captions(model):
        paths = sorted(study.results.glob(f"predictions/{model}/**/*.jsonl"))
        return [json.loads(line)["text"].strip() for path in paths for line in path.read_text().splitlines()]

    assert len(captions("served")) == 12 and captions("served") == captions("loaded")
    environments = (other.info["environ"] or {} for other in psutil.process_iter(["environ"]))
    assert not [each for each in environments if each.get("MURKBENCH_TEST_MARK") == mark]
