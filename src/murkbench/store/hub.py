"""The Hugging Face hub: a name and revision to a commit."""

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

    try:
        return str(HfApi().repo_info(repository, revision=revision, repo_type=kind, timeout=TIMEOUT_SECONDS).sha)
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
