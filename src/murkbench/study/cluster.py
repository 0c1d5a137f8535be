"""What a study asks of a scheduler, and which of its jobs a scheduler still holds."""

import getpass
import subprocess
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Needs:
    """What one job asks for."""

    cpus: int = 1
    memory_gb: float = 2
    hours: float = 0.25
    gres: str | None = None
    account: str | None = None
    partition: str | None = None
    # Its file under envs/.
    environment: str = "core"
    # Without a scheduler, such a job takes every core, so that two never share a GPU.
    loads_a_model: bool = False

    @staticmethod
    def of(cluster: ClusterConfig, model: ModelSettings | None = None) -> "Needs":
        """Those of a model's job, or of a CPU job."""
        asked, gpus = model or cluster, model.gpus if model else 0
        return Needs(
            cpus=asked.cpus,
            memory_gb=asked.memory_gb,
            hours=asked.hours,
            gres=":".join(filter(None, ["gpu", cluster.gpu_type, str(gpus)])) if gpus else None,
            account=cluster.account,
            partition=(cluster.gpu_partition if gpus else None) or cluster.partition,
            environment=model.environment if model else "core",
            loads_a_model=bool(model and model.computes_here),
        )

    def resources(self, attempt: int) -> dict[str, Any]:
        """Snakemake's resources. Each retry gets half as much memory again."""
        return {
            "mem_mb": round(1000 * self.memory_gb * 1.5 ** (attempt - 1)),
            "runtime": max(1, round(60 * self.hours)),
            "gres": self.gres,
            "slurm_account": self.account,
            "slurm_partition": self.partition,
        }


def queued_jobs(run: str) -> list[str]:
    """The ids of a run's jobs that SLURM has queued or running. Snakemake puts the run in their comment."""
    command = ["squeue", "--noheader", "--user", getpass.getuser(), "--format", "%i %k"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    except FileNotFoundError:
        return []  # leases still keep out the jobs that have started
    except subprocess.SubprocessError as error:
        raise MurkbenchError(f"could not ask SLURM whether the last run's jobs are still there: {error}") from None
    return [line.split()[0] for line in listing.splitlines() if run in line]
