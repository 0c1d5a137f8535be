"""What every task is made of."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from murkbench.datasets.items import Item
from murkbench.datasets.text import Record
from murkbench.metrics.base import Metric, MetricSpec


@dataclass(frozen=True)
class Task:
    name: str
    # The first is the default.
    prompts: Mapping[str, str]
    max_tokens: int
    # "default" is a study's default. Raise `cleaning_version` whenever one would give other text.
    cleanings: Mapping[str, Callable[[str], str]]
    cleaning_version: int
    # What `murkbench score` does to predictions unless asked otherwise.
    cleaning_elsewhere: str
    metrics: Sequence[type[Metric]]
    default_metrics: Sequence[str]
    # The first of these that a study computes leads its report.
    lead_metrics: Sequence[str]
    # What a response is judged against; None if the item has nothing for this task.
    truth: Callable[[Item], object]
    truth_name: str
    # The truth as the report's examples show it.
    shown_truth: Callable[[Item], Sequence[str]]
    # The item of one line given to `murkbench score`.
    read_item: Callable[[str, Record], Item]
    # Words of an item's own that go before the prompt.
    question: Callable[[Item], str] = lambda _: ""
    # Whether a response should repeat the truth word for word, so that the report shows their differences.
    verbatim: bool = False
    # Whether the lengths of responses and references are worth a figure.
    free_length: bool = False

    def metric(self, name: str) -> type[Metric]:
        return next(metric for metric in self.metrics if metric.name == name)

    def full_prompt(self, item: Item, prompt: str | None) -> str | None:
        return prompt and "\n\n".join(filter(None, [self.question(item), prompt]))

    def clean(self, cleaning: str, text: str) -> str:
        # JSON can carry half of a surrogate pair, which no file or tokeniser can.
        return self.cleanings[cleaning](text.encode(errors="replace").decode())

    def signature(self, spec: MetricSpec, cleaning: str) -> str:
        return f"{spec.signature}|clean:{cleaning}-{self.cleaning_version}"


def without_thinking(text: str) -> str:
    """What follows a reasoning model's thoughts, without control tokens. Thoughts that were cut off leave nothing."""
    text = re.sub(r"<\|begin_of_box\|>(.{0,200}?)<\|end_of_box\|>", r"\\boxed{\1}", text)
    text = re.sub(r"<\|\w{1,30}\|>|<end_of_\w{1,20}>", "", text)
    return re.split(r"</think(?:ing)?>", text)[-1].partition("<think>")[0].partition("<thinking>")[0]
