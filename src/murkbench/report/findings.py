"""What a study found, in sentences. Each claims only what a paired test or an interval supports."""

import math
from collections.abc import Iterator

from murkbench.analysis.comparisons import BETTER, DROPS, MODELS, MORE_ROBUST
from murkbench.analysis.controls import AT_FLOOR
from murkbench.analysis.effects import WORSE_TOGETHER
from murkbench.analysis.resampling import ALPHA
from murkbench.noises.conditions import ALL, CLEAN, NONE
from murkbench.report.names import condition_name, level_with_interval, listed, metric_name, percent, with_interval
from murkbench.report.tables import Text, distinct, grouped, number
from murkbench.report.tidy import PLAIN, View

_MOST_NAMED = 6


def findings(view: View) -> list[tuple[str, str]]:
    """Each question with its answer."""
    if view.block.lead is None:
        return []
    questions = {
        "Which model holds up best?": _best_model,
        "Which noises hurt most?": _worst_noises,
        "Where do things break?": _breaking_points,
        "Does the clean ranking hold?": _ranking,
        "Which noise matters in combination?": _effects,
        "Does preprocessing help?": _restorations,
        "Does noise in the prompt hurt?": _prompt_noise,
        "Is it better than not seeing?": _floor,
    }
    answers = {question: " ".join(answer(view)) for question, answer in questions.items()}
    return [(question, text) for question, text in answers.items() if text]


def _best_model(view: View) -> Iterator[str]:
    lead = str(view.block.lead)
    name = metric_name(lead)
    means = {row["model"]: row for row in view.lead_rows("robustness", noise=ALL, measure="mean_score")}
    drops = {row["model"]: row for row in view.lead_rows("robustness", noise=ALL, measure="drop")}
    if repetitive := view.block.repetitive:
        yield f"Left out, for giving most clean images one and the same response: {_some(repetitive)}."
        means, drops = (
            {model: row for model, row in each.items() if model not in repetitive} for each in (means, drops)
        )
    if len(means) == 1:
        ((model, mean),) = means.items()
        (clean,) = view.lead_rows("scores", model=model, noise=CLEAN, **PLAIN)
        yield f"There is no model to compare {model} with. Its {name} is {with_interval(clean)} on clean images,"
        yield f"and {with_interval(mean)} averaged over the noises."
    elif means:
        best, rivals = _first(view, MODELS, sorted(means, key=lambda m: -view.direction(lead) * number(means[m])))
        if rivals:
            yield f"No model surely has the best {name} on degraded images:"
            yield f"{best}, at {with_interval(means[best])}, can't be told from {_some(rivals)}."
        else:
            yield f"{best} has the best {name} on degraded images, {with_interval(means[best])}."
        steadiest, rivals = _first(view, DROPS, sorted(drops, key=lambda model: number(drops[model])))
        if rivals:
            yield f"No model surely loses least: {steadiest}'s drop of {with_interval(drops[steadiest])}"
            yield f"can't be told from that of {_some(rivals)}."
        else:
            yield f"{steadiest} loses least from its clean score, {with_interval(drops[steadiest])}."
            if steadiest != best:
                yield "A model that starts lower has less to lose."


def _first(view: View, comparison: str, order: list[str]) -> tuple[str, list[str]]:
    """The model that beats most others in paired tests, and those that it doesn't beat.

    `order` only breaks ties: where requests failed, the models' own means are over different items.
    """
    unbeaten: dict[str, list[str]] = {model: [] for model in order}
    for row in view.lead_rows("comparisons", comparison=comparison, noise=ALL):
        if row["verdict"] not in (BETTER, MORE_ROBUST):
            unbeaten[row["model"]].append(row["other_model"])
        if row["verdict"] in ("", BETTER, MORE_ROBUST):
            unbeaten[row["other_model"]].append(row["model"])
    return min(unbeaten.items(), key=lambda pair: len(pair[1]))


def _worst_noises(view: View) -> Iterator[str]:
    if not (rows := view.lead_rows("noises")):
        return
    name = metric_name(str(view.block.lead))
    if not _hurts(rows[0], len(rows)):
        yield f"No noise is shown to hurt most: the largest mean loss in {name} is {with_interval(rows[0])},"
        yield f"under {rows[0]['noise']}, which may be chance."
        return
    yield f"{rows[0]['noise']} costs {with_interval(rows[0])} in {name}, averaged over its levels and the models."
    if tied := [row["noise"] for row in rows[1:] if number(row, "p_worst") >= ALPHA]:
        yield f"That is the most, but it can't be told from {_some(tied)}."
    elif len(rows) > 1:
        yield f"That is surely more than any other noise; next is {rows[1]['noise']}, with {with_interval(rows[1])}."
    if len(rows) > 2:
        yield f"The smallest loss is under {rows[-1]['noise']}, {with_interval(rows[-1])}."


def _hurts(row: Text, among: int) -> bool:
    """The largest of several losses is corrected for having been picked."""
    return number(row) > 0 and number(row, "p") * among < ALPHA


def _breaking_points(view: View) -> Iterator[str]:
    if not (rows := view.lead_rows("thresholds")):
        return
    hurt = {(row["model"], row["noise"]) for row in view.lead_rows("comparisons", other_model="", verdict="worse")}
    sure = [row for row in rows if math.isfinite(number(row, "ci_high")) and (row["model"], row["noise"]) in hurt]
    lost = percent(number(rows[0], "lost_share"))
    if not sure:
        yield f"No model is shown to lose {lost} of its clean score at any level tested."
    else:
        yield f"In {len(sure)} of {len(rows)} curves, a model surely loses {lost} of its clean score."
    by_noise = grouped(sorted(sure, key=number), "noise")
    for (noise,), (first, *others) in list(by_noise.items())[:_MOST_NAMED]:
        rest = [f"{row['model']} at {level_with_interval(row)}" for row in others]
        also = f"; {_some(rest, 2)}" if rest else ""
        yield f"Under {noise}, {first['model']} breaks at level {level_with_interval(first)}{also}."
    if holding := sum(row["level_low"] == NONE for row in rows):
        yield f"In {holding} of {len(rows)}, the interval puts that loss beyond the last level."


def _ranking(view: View) -> Iterator[str]:
    for row in view.lead_rows("ranking", noise=ALL):
        if row["reversals"]:
            yield f"No. Over all noises, {_some(row['reversals'].split('; '))}."
        else:
            yield "Over all noises, no model surely overtakes one that is surely ahead of it on clean images."
        if row["value"] and row["order"].count(" > ") > 1:
            yield f"Kendall's τ between the two orders is {with_interval(row)}."


def _effects(view: View) -> Iterator[str]:
    for (model,), rows in grouped([row for row in view.lead_rows("effects") if row["share"]], "model").items():
        first, *others = sorted(rows, key=lambda row: -number(row, "share"))
        apart = all(number(first, "ci_low") > number(row, "ci_high") for row in others)
        yield f"For {model}, {first['term']} explains {with_interval(first, True, 'share')} of the variation,"
        yield "more than any other term." if apart else "though not surely more than every other term."
        if worse := [row["term"] for row in rows if row["verdict"] == WORSE_TOGETHER]:
            yield f"Worse together than their sum: {_some(worse)}."


def _restorations(view: View) -> Iterator[str]:
    for (model, name), rows in grouped(view.lead_rows("restoration"), "model", "restoration").items():
        overall = {row["measure"]: row for row in rows if row["noise"] in (ALL, CLEAN)}
        if "gain" in overall:
            verdict = overall["gain"]["verdict"]
            if verdict == "helps" and overall["recovered"]["value"]:
                yield f"For {model}, {name} wins back {with_interval(overall['recovered'], True)} of the loss."
            else:
                yield f"For {model}, {name} {verdict or 'makes no sure difference'} over all degraded images."
        if "harm" in overall and overall["harm"]["verdict"] == "harms":
            yield f"On clean images {name} costs {with_interval(overall['harm'])}."


def _prompt_noise(view: View) -> Iterator[str]:
    for (model,), rows in grouped(view.lead_rows("prompt_noise", measure="drop", noise=CLEAN), "model").items():
        worse = [f"{row['prompt_noise']} ({with_interval(row)})" for row in rows if row["verdict"] == "worse"]
        yield f"{model} loses under {_some(worse)}." if worse else f"No prompt noise is shown to hurt {model}."


def _floor(view: View) -> Iterator[str]:
    for model in distinct(view.lead_rows("floor"), "model"):
        if blind := list(map(condition_name, view.lead_rows("floor", model=model, verdict=AT_FLOOR))):
            yield f"{model} is not shown to beat a blank image under {_some(blind)}."
        else:
            yield f"{model} beats a blank image under every condition that ran."


def _some(names: list[str], most: int = _MOST_NAMED) -> str:
    return listed(names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"])
