"""Secrets reach the endpoint, and no key, file, message or bundle."""

import zipfile

import pytest

from murkbench import MurkbenchError
from murkbench.credentials import secret_places

SECRET = "c0ffee42c0ffee42c0ffee42"


def leaks(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_secrets_from_the_environment(study, monkeypatch, cli, tmp_path):
    monkeypatch.setenv("ADDRESS", study.endpoint.url.replace("/v1", f"/{SECRET}/v1?api-version=1"))
    monkeypatch.setenv("TOKEN", SECRET)
    own = {"base_url_env": "ADDRESS", "extra_body_env": {"api_key": "TOKEN"}, "headers_env": {"api-key": "TOKEN"}}
    study.config["models"]["first"] = {"model": "first", **own}
    study.endpoint.fault = lambda body: (401, {"error": f"bad key {body['api_key']}"})
    with pytest.raises(MurkbenchError, match="bad key") as refusal:
        study.run_jobs()
    assert SECRET not in str(refusal.value)

    study.endpoint.take()
    study.endpoint.fault = lambda body: None
    assert study.run_jobs() == 12 and study.endpoint.headers[-1]["api-key"] == SECRET
    assert study.endpoint.paths[-1] == f"/{SECRET}/v1/chat/completions?api-version=1"
    assert cli("export", study.write(), "-o", tmp_path / "bundle.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    assert not leaks(tmp_path)
    monkeypatch.setenv("TOKEN", "rotated")
    assert study.run_jobs() == 0


def test_a_secret_in_the_config_is_not_exported_and_moves_out_for_free(study, monkeypatch, cli, tmp_path):
    model, bundle = study.config["models"]["first"], tmp_path / "bundle.zip"
    model["extra_body"] = {"api_key": SECRET, "min_p": 0.1}
    study.run_jobs()
    assert not leaks(study.results / "journal")
    status, _, errors = cli("export", study.write(), "-o", bundle)
    assert status == 2 and "models.first.extra_body.api_key" in errors and SECRET not in errors and not bundle.exists()
    assert cli("export", study.write(), "-o", bundle, "--allow-secrets")[0] == 0

    monkeypatch.setenv("TOKEN", SECRET)
    model |= {"extra_body": {"min_p": 0.1}, "extra_body_env": {"api_key": "TOKEN"}}
    assert study.run_jobs() == 0
    assert cli("export", study.write(), "-o", bundle)[0] == 0
    model["extra_body"] = {"min_p": 0.2}
    assert study.plan().requests_missing == 12


@pytest.mark.parametrize(
    ("fields", "is_secret"),
    [
        ({"base_url": f"http://127.0.0.1/{SECRET}/v1"}, True),
        ({"base_url": "http://127.0.0.1/t/secret-abc/v1"}, True),
        ({"extra_body": {"auth": {"accessToken": "abc"}}}, True),
        ({"extra_body": {"password": "abc"}}, True),
        ({"extra_body": {"user": f"sk-{SECRET}"}}, True),
        ({"args": {"hf_token": "abc"}}, True),
        ({"command": f"env HF_TOKEN=hf_{SECRET} vllm"}, True),
        ({"base_url": "http://127.0.0.1/v1beta/openai/deployments/gpt-4o-2024-08-06"}, False),
        ({"extra_body": {"max_tokens": 3, "eos_token": "</s>", "stop": ["key"], "monkey": "yes"}}, False),
        ({"api_key_env": "MY_KEY", "extra_body_env": {"api_key": "MY_KEY"}, "revision": "c0ffee42" * 5}, False),
        ({"model": "sk-telecom-vision-language"}, False),
    ],
    ids=str,
)
def test_what_looks_like_a_secret(fields, is_secret):
    assert bool(list(secret_places({"models": {"m": fields}}))) == is_secret


def test_the_default_key_going_to_another_host_is_said(study, monkeypatch, cli):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    assert "$OPENAI_API_KEY is sent to 127.0.0.1" in cli("plan", study.write())[2]
    study.config["models"]["first"]["api_key_env"] = False
    assert cli("plan", study.write())[2] == ""
    assert study.run_jobs() == 12 and "Authorization" not in study.endpoint.headers[-1]
