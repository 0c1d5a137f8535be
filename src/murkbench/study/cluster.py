"""What a study asks of a scheduler, and which of its jobs a scheduler still holds."""

import getpass
import subprocess
from typing import Annotated, Any

from pydantic import Field

from murkbench.errors import MurkbenchError
from murkbench.models.specs import ModelSettings
from murkbench.settings import Integer, Number, Settings

Positive = Annotated[Number, Field(gt=0)]
Name = Annotated[str, Field(pattern=r"^[\w.,-]+$")]


class ClusterConfig(Settings):
    account: Name | None = None
    partition: Name | None = None
    gpu_partition: Name | None = None
    gpu_type: Name | None = None
    # For each job that degrades, renders, measures or scores.
    cpus: Annotated[Integer, Field(ge=1)] = 4
    memory_gb: Positive = 8
    hours: Positive = 4


def job_resources(cluster: ClusterConfig, model: ModelSettings | None, attempt: int) -> dict[str, Any]:
    """Snakemake's resources for a model's job or a CPU job. Each retry gets half as much memory again."""
    needs, gpus = model or cluster, model.gpus if model else 0
    return {
        "mem_mb": round(1000 * needs.memory_gb * 1.5 ** (attempt - 1)),
        "runtime": max(1, round(60 * needs.hours)),
        "gres": ":".join(filter(None, ["gpu", cluster.gpu_type, str(gpus)])) if gpus else None,
        "slurm_account": cluster.account,
        "slurm_partition": (cluster.gpu_partition if gpus else None) or cluster.partition,
    }


def queued_jobs(run: str) -> list[str]:
    """The ids of a run's inference jobs that SLURM has queued or running. Snakemake puts the run in their comment."""
    command = ["squeue", "--noheader", "--user", getpass.getuser(), "--format", "%i %k"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    except FileNotFoundError:
        return []  # leases still keep out the jobs that have started
    except subprocess.SubprocessError as error:
        raise MurkbenchError(f"could not ask SLURM whether the last run's jobs are still there: {error}") from None
    return [line.split()[0] for line in listing.splitlines() if run in line]
