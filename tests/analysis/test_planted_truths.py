import itertools

import numpy as np
from pytest import approx
from support.planted import analysed, planted_block


def test_breaking_points_planted_in_the_exam_papers_grid_are_found():
    rng = np.random.default_rng(0)
    difficulty = rng.random(720)
    breaks = dict(zip(itertools.product("abc", ("blur", "dark", "tilt")), [4, 99, 2, 5, 7, 1, 3, 99, 6], strict=True))

    def answers(ability):
        right = np.where(rng.random(720) < 0.8, difficulty, rng.random(720)) < ability
        return np.column_stack([right, np.zeros((720, 2))])

    cells = {(model,): answers(0.7) for model in "abc"}
    for (model, noise), level in itertools.product(breaks, range(1, 8)):
        cells[model, noise, str(level)] = answers(0.7 - 0.01 * level - 0.25 * (level >= breaks[model, noise]))
    rows = analysed(planted_block(cells, "vqa", "accuracy"))("thresholds", metric="accuracy")
    found = {(row["model"], row["noise"]): {row["level"], row["level_low"], row["level_high"]} for row in rows}
    assert found == {key: {"none" if level == 99 else str(level)} for key, level in breaks.items()}


def test_planted_main_effects_and_an_interaction_are_recovered():
    rng = np.random.default_rng(0)
    ease, cells = rng.normal(0.8, 0.1, 400), {}
    for on in itertools.product((0, 1), repeat=3):
        noises = [name for name, used in zip("xyz", on, strict=True) if used]
        place = ("m", "+".join(noises), "+".join("1" * len(noises))) if noises else ("m",)
        cells[place] = ease - 0.2 * on[0] - 0.1 * on[1] - 0.2 * on[0] * on[1] + rng.normal(0, 0.03, 400)
    rows = analysed(planted_block(cells), factors={name: ["0", "1"] for name in "xyz"})
    terms = {row["term"]: row for row in rows("effects")}
    # The effects, as distances from the mean, are 0.15, 0.1 and 0.05.
    for term, planted in {"x": 9 / 14, "y": 4 / 14, "x:y": 1 / 14}.items():
        assert terms[term]["ci_low"] - 0.002 < planted < terms[term]["ci_high"] + 0.002
        assert terms[term]["ci_high"] - terms[term]["ci_low"] < 0.02
    assert all(terms[term]["ci_high"] < 0.001 for term in ("z", "x:z", "y:z", "x:y:z"))
    assert sum(row["share"] for row in terms.values()) == approx(1)
    assert [term for term, row in terms.items() if row["verdict"] == "worse than their sum"] == ["x:y"]
    assert rows("interactions", term="x:y", levels="1+1")[0]["value"] == approx(0.2, abs=0.01)
    assert {row["noise"] for row in rows("robustness")} == {"x", "y", "z", "all"}


def test_restoration_prompt_noise_and_the_floor():
    ease = np.linspace(-0.05, 0.05, 30)
    means = {
        ("m",): 0.8,
        ("m", "fog", "1"): 0.8,
        ("m", "fog", "2"): 0.4,
        ("m", "fog", "3"): 0.2,
        ("m", "blank"): 0.2,
        ("m", "clean", "0", "wipe"): 0.75,
        ("m", "fog", "1", "wipe"): 0.85,
        ("m", "fog", "2", "wipe"): 0.7,
        ("m", "clean", "0", "none", "typos:3"): 0.7,
        ("m", "fog", "2", "none", "typos:3"): 0.1,
    }
    rows = analysed(planted_block({place: mean + ease for place, mean in means.items()}))
    assert [row["value"] for row in rows("restoration", measure="recovered")] == [None, approx(0.75), approx(0.875)]
    (harm,) = rows("restoration", measure="harm")
    assert (harm["value"], harm["verdict"]) == (approx(0.05), "harms")
    assert [row["value"] for row in rows("prompt_noise")] == approx([0.1, 0.3, 0.2])
    assert [row["level"] for row in rows("floor", verdict="not shown to beat blank")] == ["3"]
