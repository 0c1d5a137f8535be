"""Tasks. Each owns its prompts, its cleaning of responses and its metrics."""

from murkbench.errors import unknown
from murkbench.metrics.official import OfficialMetric
from murkbench.tasks.base import Task
from murkbench.tasks.caption import CAPTION
from murkbench.tasks.ocr import OCR
from murkbench.tasks.vqa import VQA

TASKS: dict[str, Task] = {task.name: task for task in (CAPTION, OCR, VQA)}
# No metric of the user's may go by one of these. The benchmarks' names, such as `f1`, are too common to reserve.
METRIC_NAMES = [
    name
    for task in TASKS.values()
    for metric in task.metrics
    if not issubclass(metric, OfficialMetric)
    for name in (metric.name, *metric.outputs)
]


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]
