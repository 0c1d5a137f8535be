import pytest


def stored(study):
    return {path for path in study.results.rglob("*") if path.is_file()}


@pytest.fixture
def shrunk(study):
    """A finished study from which a model and a level have gone."""
    study.config["models"]["second"] = study.served("second")
    study.run_jobs()
    del study.config["models"]["second"]
    study.dataset["noises"] = {"gaussian_noise": [1]}
    study.run_jobs()
    (study.results / "scores/notes.json").write_text("mine")
    return study


def test_clean_only_lists_unless_told_to_delete(shrunk, cli):
    before = stored(shrunk)
    status, output, _ = cli("clean", shrunk.write())
    assert status == 0 and stored(shrunk) == before
    assert "predictions/second" in output and "degraded/photos" in output and "Nothing was deleted" in output


def test_what_clean_deletes_costs_no_request(shrunk, cli):
    assert cli("clean", shrunk.write(), "--delete")[0] == 0
    assert not (shrunk.results / "predictions/second").exists() and (shrunk.results / "scores/notes.json").exists()
    assert len(list(shrunk.results.glob("degraded/**/*.parquet"))) == 2 and not shrunk.new_run().ask(
        "tables/scores.csv"
    )
    shrunk.config["models"]["second"] = shrunk.served("second")
    shrunk.dataset["noises"] = {"gaussian_noise": [1, 5]}
    assert shrunk.run_jobs() == 0


def test_responses_go_only_when_named(shrunk, cli):
    assert cli("clean", shrunk.write(), "--delete", "--responses")[0] == 0
    assert "uses everything" in cli("clean", shrunk.write())[1]
    assert len(list(shrunk.results.glob("journal/*/*/*.jsonl"))) == 2 and shrunk.run_jobs() == 0


def test_nothing_is_deleted_under_a_live_run(shrunk, cli):
    with shrunk.new_run().started([]):
        before = stored(shrunk)
        assert cli("clean", shrunk.write(), "--delete")[0] == 2 and stored(shrunk) == before


def test_plan_warns_when_the_images_will_not_fit(study, cli, monkeypatch):
    monkeypatch.setattr("murkbench.study.forecast.free_bytes", lambda _: 20_000)
    assert "Set `keep_images: false`" in cli("plan", study.write())[2]
    study.config["keep_images"] = False
    assert cli("plan", study.write())[2] == ""


def test_clean_never_judges_a_study_by_the_demo(shrunk, cli, monkeypatch):
    shrunk.write().rename(shrunk.root / "study.yaml")
    monkeypatch.chdir(shrunk.root)
    before = stored(shrunk)
    assert cli("clean", "--delete", "--responses")[0] == 2 and stored(shrunk) == before
