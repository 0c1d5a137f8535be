import numpy as np
from support.planted import analysed, planted_block

from murkbench.report.findings import findings
from murkbench.report.tidy import View

TABLES = ("scores", "comparisons", "robustness", "thresholds", "noises", "ranking")
EASE = np.linspace(0.3, 0.9, 100)


def view_of(cells):
    block = planted_block(cells)
    rows = analysed(block)
    as_text = {
        table: [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows(table)]
        for table in TABLES
    }
    return View(None, block[0], as_text)


def test_the_findings_name_what_was_planted():
    cells = {("a",): EASE, ("b",): EASE}
    for model, losses in {"a": (0.02, 0.04, 0.1, 0.4), "b": (0.01, 0.02, 0.05, 0.1)}.items():
        places = [(model, noise, level) for noise in ("fog", "snow") for level in "12"]
        cells |= {place: EASE * (1 - loss) for place, loss in zip(places, losses, strict=True)}
    best, worst, breaks, _ = (text for _, text in findings(view_of(cells)))
    assert best.startswith("b has the best ROUGE-L") and "b loses least" in best
    assert worst.startswith("snow costs") and "surely more than any other" in worst
    assert "In 1 of 4 curves" in breaks and "Under snow, a breaks at level 2." in breaks


def test_a_model_does_not_win_by_failing_on_the_hard_items():
    failing = np.where(EASE < 0.5, np.nan, EASE - 0.15)
    view = view_of({("a",): EASE, ("b",): EASE, ("a", "fog", "1"): failing, ("b", "fog", "1"): EASE - 0.1})
    assert findings(view)[0][1].startswith("b has the best") and view.items() == "67 to 100 items"
