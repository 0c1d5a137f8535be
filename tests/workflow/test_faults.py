"""Through the real command and Snakemake: crashes, rivals and failing models."""

import os
import signal
import subprocess

from support.endpoint import fingerprint, hold_after, reply
from support.studies import StudyFolder, wait_until


def test_after_kill_9_only_requests_in_flight_are_repeated(study, tmp_path):
    study.config["models"]["first"]["concurrency"] = 2
    release, answered, held = hold_after(study.endpoint, 7)
    process = study.start()
    wait_until(lambda: len(held) == 2)

    study.endpoint.take()
    assert study.run(status=2) == 0
    assert "another run is already working" in study.output

    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    release.set()
    asked = []
    study.endpoint.fault = lambda body: asked.append(fingerprint(body))
    assert study.run() == 12 - 7
    assert set(held) <= set(asked) and not set(answered) & set(asked)

    undisturbed = StudyFolder(tmp_path / "undisturbed", study.endpoint)
    undisturbed.run_jobs()
    assert study.table() == undisturbed.table()


def test_a_job_that_outlives_its_run_keeps_a_new_run_out(study):
    study.dataset["noises"] = {}
    release, _, held = hold_after(study.endpoint, 0)
    process = study.start()
    wait_until(lambda: len(held) == 4)
    process.kill()
    study.endpoint.take()

    assert study.run(status=2) == 0
    assert "job infer/first/1" in study.output

    release.set()
    process.communicate(timeout=60)  # the job holds the pipe until it ends
    assert study.run() == 0
    assert study.table()[0]["n"] == "4"


def test_a_failing_model_stops_no_other_and_leaves_no_table_looking_current(study):
    study.dataset["noises"] = {}
    study.run_jobs()
    study.config["models"] |= {"broken": study.served("broken"), "sound": study.served("sound")}
    study.endpoint.fault = lambda body: (400, {"error": "image too large"}) if body["model"] == "broken" else None

    assert study.run(status=1) == 8
    assert "4 of 4 requests failed" in study.output and "image too large" in study.output
    assert not list(study.results.glob("tables/*"))
    assert (study.results / "previous/tables/scores.csv").exists()

    study.endpoint.fault = lambda body: None
    assert study.run() == 4
    assert [row["model"] for row in study.table()] == ["first", "broken", "sound"]


def test_a_bad_config_is_refused_before_any_work(study):
    study.dataset["noises"] = {"gausian_noise": ["low"]}
    assert study.run(status=2) == 0
    assert "datasets.photos" in study.output and "Did you mean 'gaussian_noise'?" in study.output
    assert not study.results.exists()


def test_odd_names_stay_inside_results_and_away_from_the_shell(study):
    name = "../$(touch pwned) {x} 'é\""
    study.config["models"] = {name: study.served("first")}
    study.config["datasets"] = {name: study.dataset}
    study.dataset |= {"noises": {"pixelate": {name: {"scale": 0.5}}}, "prompts": [name]}
    assert study.run("--only", "noise=pixelate") == 8
    assert {(row["model"], row["dataset"], row["prompt"]) for row in study.table()} == {(name,) * 3}
    assert {path.name for path in study.root.iterdir()} == {
        ".snakemake",
        "captions.json",
        "config.yaml",
        "images",
        "results",
    }
    assert [path.name for path in study.root.parent.iterdir()] == [study.root.name]


def test_a_full_disk_loses_nothing_already_answered(study):
    study.config["models"]["first"]["concurrency"] = 1
    study.dataset |= {"limit": None, "noises": {}}
    study.endpoint.fault = lambda body: reply("a dog " * 500)
    # With files limited to 10 kB, the fourth answer of 3 kB is torn.
    with study.inference_command() as command:
        job = subprocess.run(["sh", "-c", 'ulimit -f 20 && exec "$@"', "sh", *command], capture_output=True)
    assert job.returncode == 1 and b"File too large" in job.stderr
    assert len(study.endpoint.take()) == 4
    assert study.run_jobs() == 3
    assert study.table()[0]["n"] == "6"
