"""The tasks and prompts that a dataset's section of the config asks for."""

from dataclasses import dataclass

from murkbench.datasets.items import Item, listing
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.models.requests import Decoding
from murkbench.settings import named_entries
from murkbench.study.config import DatasetConfig
from murkbench.tasks import TASKS, find_task
from murkbench.tasks.base import Task


@dataclass(frozen=True)
class Prompt:
    task: str
    name: str
    text: str
    decoding: Decoding


def dataset_prompts(config: DatasetConfig, items: list[Item]) -> list[Prompt]:
    """Without `tasks`, a dataset has every task that its items can be judged on."""
    with located("tasks"):
        tasks = [find_task(name) for name, _ in named_entries(config.tasks or [])]
        tasks = tasks or [task for task in TASKS.values() if any(map(task.truth, items))]
        if not tasks:
            raise MurkbenchError("its items have no text and no answers to judge a response by")
        for task in tasks:
            if lacking := [item.id for item in items if not task.truth(item)]:
                raise MurkbenchError(
                    f"{len(lacking):,} item(s) have no {task.truth_name} for {task.name}: {listing(lacking)}"
                )
    prompts = []
    with located("prompts"):
        written = _by_task(config.prompts, tasks)
    for task in tasks:
        if config.cleaning not in task.cleanings:
            raise unknown(f"`cleaning` for {task.name}", config.cleaning, task.cleanings)
        decoding = config.decoding.model_copy(update={"max_tokens": config.decoding.max_tokens or task.max_tokens})
        with located("prompts"):
            entries = written[task.name] or [(next(iter(task.prompts)), None)]
            prompts += [Prompt(task.name, name, _text(task, name, text), decoding) for name, text in entries]
    return prompts


def _by_task(written: object, tasks: list[Task]) -> dict[str, list[tuple[str, object]]]:
    """With several tasks, a built-in name goes to its own task, and a user's prompt is put under a task's name."""
    chosen: dict[str, list[tuple[str, object]]] = {task.name: [] for task in tasks}
    for name, value in named_entries(written or []):
        owners = [task for task in tasks if name in task.prompts or len(tasks) == 1]
        if name in chosen:
            chosen[name] += named_entries(value or [])
        elif owners:
            chosen[owners[0].name].append((name, value))
        elif value is None and " " not in name:
            raise unknown("prompt", name, [known for task in tasks for known in task.prompts])
        else:
            raise MurkbenchError(
                f"say which task {name!r} is for, as in `prompts: {{{tasks[0].name}: {{NAME: TEXT}}}}`"
            )
    return chosen


def _text(task: Task, name: str, text: object) -> str:
    if text is None:
        if name not in task.prompts and " " not in name:
            raise unknown("prompt", name, task.prompts)
        return task.prompts.get(name, name)
    if not (isinstance(text, str) and text.strip()):
        raise MurkbenchError(f"{name}: expected the prompt's text, not {text!r}")
    if name in task.prompts or " " in name:
        raise MurkbenchError(
            f"{name!r} can't name a prompt of yours. Write {{NAME: 'TEXT'}} with a new, one-word name."
        )
    return text
