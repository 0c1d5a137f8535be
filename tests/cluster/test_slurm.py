"""On a real one-node SLURM with fake GPUs: `make test-slurm`."""

import subprocess

import pytest
from support.endpoint import fingerprint, hold_after
from support.studies import BIN, StudyFolder, alive, wait_until

ON_SLURM = ("--profile", "slurm", "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1")


def jobs(study, states="all"):
    """This study's jobs, as squeue shows them."""
    names = {"id": "%i", "comment": "%k", "gres": "%b", "partition": "%P", "memory": "%m", "time": "%l", "folder": "%Z"}
    command = ["squeue", "--noheader", "--states", states, "--sort", "i", "--format", "|".join(names.values())]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = [dict(zip(names, line.split("|"), strict=True)) for line in lines]
    return [row | {"rule": row["comment"].split("_")[1]} for row in rows if row["folder"] == str(study.root)]


@pytest.fixture
def cluster_study(study):
    study.config |= {"keep_images": False, "cluster": {"partition": "cpu", "gpu_partition": "gpu", "cpus": 1}}
    study.config["models"] = {"first": study.on_vllm("first", concurrency=2, memory_gb=2, hours=1.5)}
    study.dataset["noises"] = {"gaussian_noise": [1]}
    return study


def test_a_study_with_a_cancelled_job_and_then_a_new_model(cluster_study, tmp_path):
    study = cluster_study
    study.config["keep_images"] = True
    study.config["models"]["second"] = study.served("second")
    release, answered, held = hold_after(study.endpoint, 3, model="first")
    process = study.start(*ON_SLURM)
    wait_until(lambda: len(held) == 2, 200)
    (study.root / "config.yaml").write_text("edited: [while the run goes on")

    (running,) = (job for job in jobs(study, "running") if "gpu" in job["gres"])
    subprocess.run(["scancel", running["id"]], check=True)
    wait_until(lambda: not alive(study.servers()[0]["pids"]))
    asked = []
    study.endpoint.fault = lambda body: asked.append(fingerprint(body)) if body["model"] == "first" else None
    release.set()
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    assert len(asked) == 8 - 3 and set(held) <= set(asked) and not set(answered) & set(asked)
    assert len(study.endpoint.take()) == 2 * 8 + len(held)

    submitted = jobs(study)
    assert sorted(job["rule"] for job in submitted) == ["degrade", *["infer"] * 3, "measure", "score", "score"]
    for job in submitted:
        assert job["rule"] not in ("infer", "score") or "_first" in job["comment"] or "_second" in job["comment"]
    with_gpu = [
        (job["rule"], job["partition"], job["memory"], job["time"]) for job in submitted if "gpu" in job["gres"]
    ]
    assert with_gpu == [("infer", "gpu", "2000M", "1:30:00"), ("infer", "gpu", "3000M", "1:30:00")]
    assert {job["partition"] for job in submitted if "gpu" not in job["gres"]} == {"cpu"}

    study.config["models"]["third"] = study.on_vllm("third", gpus=2)
    assert study.run(*ON_SLURM) == 8
    added = jobs(study)[len(submitted) :]
    assert [job["rule"] for job in added] == ["infer", "score"] and added[0]["gres"].endswith("gpu:2")
    assert study.servers()[-1]["gpus"] == "0,1"

    local = StudyFolder(tmp_path / "local", study.endpoint)
    local.dataset["noises"] = study.dataset["noises"]
    local.config["models"] = {
        "first": local.on_vllm("first"),
        "second": local.served("second"),
        "third": local.on_vllm("third"),
    }
    local.run_jobs()
    assert study.table() == local.table()


def test_when_snakemake_is_a_job_and_is_killed_nothing_is_submitted_or_paid_for_twice(cluster_study):
    study = cluster_study
    study.dataset["noises"] = {}
    # Each wants both GPUs, so one waits in the queue.
    study.config["models"] = {name: study.on_vllm(name, gpus=2, concurrency=2) for name in ("first", "second")}
    release, _, held = hold_after(study.endpoint, 1)
    study.write()
    script = f"exec {BIN / 'murkbench'} run {' '.join(ON_SLURM)}"
    submit = ["sbatch", "--parsable", "--comment", "the_workflow", "--wrap", script]
    workflow = subprocess.run(submit, cwd=study.root, capture_output=True, text=True, check=True).stdout.strip()
    wait_until(lambda: len(held) == 2 and jobs(study, "pending"), 200)
    subprocess.run(["scancel", "--batch", "--signal", "KILL", workflow], check=True)
    wait_until(lambda: workflow not in [job["id"] for job in jobs(study, "running,completing")])
    sent = len(study.endpoint.take())

    assert study.run(*ON_SLURM, status=2) == 0
    assert "already working" in study.output
    subprocess.run(["scontrol", "hold", waiting := jobs(study, "pending")[0]["id"]], check=True)
    study.endpoint.fault = lambda body: None
    release.set()
    wait_until(lambda: not jobs(study, "running,completing"))
    sent += study.run(*ON_SLURM, status=2)
    assert f"SLURM still has jobs of an earlier run here: {waiting}" in study.output

    subprocess.run(["scontrol", "release", waiting], check=True)
    wait_until(lambda: not jobs(study, "pending,running,completing"))
    assert sent + study.run(*ON_SLURM) == 8
    assert [job["rule"] for job in jobs(study)].count("infer") == 2
    assert len(study.table()) == 2
