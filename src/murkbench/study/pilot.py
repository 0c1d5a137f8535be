"""A pilot: a study's first few requests, and what they say about the rest."""

import textwrap
from dataclasses import replace

from murkbench.report.tables import aligned
from murkbench.store.files import read_json
from murkbench.store.journal import read_journal
from murkbench.study.forecast import model_forecasts
from murkbench.study.plan import Plan, plan_requests

_EXAMPLES_SHOWN = 2


def pilot_plan(full: Plan, items: int) -> Plan:
    """The first items of each clean cell. Their keys are the full study's, which therefore reuses them."""
    study = full.study
    datasets = {name: replace(dataset, items=dataset.items[:items]) for name, dataset in study.datasets.items()}
    cells = ((index, study.cells[index]) for index in full.selected)
    clean = [index for index, cell in cells if not (cell.condition or cell.prompt_noise or cell.repeat)]
    plan = Plan(replace(study, datasets=datasets, keep_images=False), clean, is_pilot=True)
    plan_requests(plan)
    plan.assembly.clear()
    return plan


def pilot_report(pilot: Plan, full: Plan) -> str:
    study, blocks = pilot.study, []
    cut_off: dict[str, list[bool]] = {}
    for cell in map(study.cells.__getitem__, pilot.selected):
        journal = read_journal(pilot.files.journal(cell))
        pairs = zip(study.datasets[cell.dataset].items, pilot.files.request_items(cell), strict=True)
        answered = [(item, journal[name].response) for item, name in pairs if name in journal]
        cut_off.setdefault(cell.model, []).extend(response.finish_reason == "length" for _, response in answered)
        lines = [f"{cell.model} on {cell.dataset}: {cell.task}, prompt {cell.prompt}"]
        for item, response in answered[:_EXAMPLES_SHOWN]:
            prompt = pilot.files.prompt(cell, item) or "(none)"
            lines += [f"  {item.id}", f"    prompt:   {_short(prompt)}", f"    response: {_short(response.text)}"]
        blocks.append("\n".join(lines))
    rows = [["model", "cut off", "s/request", "missing", "hours", "GPU hours"]]
    for name, forecast in model_forecasts(full).items():
        model, missing = study.models[name], forecast.requests_missing
        share = f"{sum(cut_off[name])} of {len(cut_off[name])}"
        if speed := read_json(pilot.files.layout.speed(model.key)):
            each = speed["seconds"] / speed["requests"]
            hours = (each * missing + speed["loading_seconds"] * forecast.jobs) / 3600
            rows.append(
                [name, share, f"{each:.2f}", f"{missing:,}", f"{hours:.2f}", f"{hours * model.settings.gpus:.2f}"]
            )
        else:
            rows.append([name, share, "?", f"{missing:,}", "?", "?"])
    note = "Times come from each model's largest job so far. A few requests don't fill a GPU, so expect less."
    return "\n\n".join([*blocks, aligned(rows), note])


def _short(text: str) -> str:
    return textwrap.shorten(text, 300, placeholder=" …") or "(empty)"
