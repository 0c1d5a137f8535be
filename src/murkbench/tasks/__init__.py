"""Tasks. Each owns its prompts, its cleaning of responses and its metrics."""

from murkbench.errors import unknown
from murkbench.tasks.base import Task
from murkbench.tasks.caption import CAPTION
from murkbench.tasks.ocr import OCR
from murkbench.tasks.vqa import VQA

TASKS: dict[str, Task] = {task.name: task for task in (CAPTION, OCR, VQA)}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
