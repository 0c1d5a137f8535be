"""The Hugging Face hub: commits, and downloads."""

import re
from pathlib import Path

from murkbench.errors import MurkbenchError

TIMEOUT_SECONDS = 20


def is_hub_id(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) is not None


def resolve_commit(repository: str, revision: str, kind: str = "model") -> str:
    """Ask the hub, and where it can't be reached, the local cache of its files."""
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    from huggingface_hub import HfApi, constants
    from huggingface_hub.errors import GatedRepoError

    try:
        info = HfApi().repo_info(repository, revision=revision, repo_type=kind, timeout=TIMEOUT_SECONDS)
        if getattr(info, "gated", False):
            HfApi().auth_check(repository, repo_type=kind)
        return str(info.sha)
    except GatedRepoError:
        page = f"https://huggingface.co/{'datasets/' * (kind == 'dataset')}{repository}"
        raise MurkbenchError(
            f"{repository} is gated. Ask for access at {page}, then run `hf auth login` or set HF_TOKEN."
        ) from None
    except Exception as error:  # the transport's errors differ between the client's versions
        cached = Path(constants.HF_HUB_CACHE, f"{kind}s--{repository.replace('/', '--')}", "refs", revision)
        if cached.is_file():
            return cached.read_text().strip()
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise MurkbenchError(
            f"{repository!r} is no local path, and the Hugging Face hub gave no revision {revision!r} of it "
            f"({cause}). If it is private or gated, ask for access on its page and set HF_TOKEN."
        ) from None


def download_split(repository: str, commit: str, split: str | None) -> Path:
    """Fetch the Parquet files of a hub dataset's split, unless the cache has them, and give their folder."""
    from huggingface_hub import snapshot_download

    names = [f"{split}-*", f"{split}/*", split] if split else ["*"]
    patterns = [f"{folder}{name}.parquet" for name in names for folder in ("", "*/")]
    try:
        return Path(snapshot_download(repository, repo_type="dataset", revision=commit, allow_patterns=patterns))
    except Exception as error:  # as above
        raise MurkbenchError(f"could not download the dataset {repository}: {error}") from None


def download_model(repository: str, commit: str) -> Path:
    """Fetch what a job loads of a model: not its exports for other runtimes, nor its weights in two formats."""
    from huggingface_hub import HfApi, snapshot_download

    unused = ["onnx/*", "openvino/*", "original/*", "*.onnx", "*.h5", "*.msgpack", "*.ot", "*.gguf"]
    try:
        info = HfApi().model_info(repository, revision=commit, timeout=TIMEOUT_SECONDS)
        if any(file.rfilename.endswith(".safetensors") for file in info.siblings or []):
            unused += ["pytorch_model*.bin", "*.pth"]
        return Path(snapshot_download(repository, revision=commit, ignore_patterns=unused))
    except Exception as error:  # as above
        raise MurkbenchError(f"could not download {repository}: {error}") from None
