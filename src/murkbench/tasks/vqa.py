"""Answering a question: the one on the page, or one about the image that goes into the prompt."""

from murkbench.datasets.items import Item
from murkbench.datasets.questions import LETTERS, read_answers, read_choices
from murkbench.datasets.text import Record
from murkbench.errors import MurkbenchError
from murkbench.metrics.accuracy import Accuracy
from murkbench.tasks.base import Task
from murkbench.tasks.markers import without_thinking


def _question(item: Item) -> str:
    options = [f"{letter}) {choice}" for letter, choice in zip(LETTERS, item.choices, strict=False)]
    return "\n".join([item.question, *options]) if item.question else ""


def _shown_truth(item: Item) -> list[str]:
    options = dict(zip(LETTERS, item.choices, strict=False))
    answers = [f"{answer}) {options[answer]}" if answer in options else answer for answer in item.answers]
    return [text for text in (item.question or item.text, f"Answer: {' or '.join(answers)}") if text]


def _read_item(item_id: str, record: Record) -> Item:
    choices = read_choices(record.fields.get("choices"))
    if not (answers := read_answers(record.fields.get("answer"), choices)):
        raise MurkbenchError("it has no `answer`")
    return Item(item_id, "", choices=choices, answers=answers)


VQA = Task(
    name="vqa",
    prompts={
        "chain_of_thought": "Answer the question, using the image. Think step by step. Then end with the line "
        '"Answer: " and the letter of the right option, or the result if there are no options.',
        "direct": "Answer the question, using the image. Reply with the letter of the right option alone, "
        "or with the result if there are no options.",
    },
    max_tokens=1024,
    cleanings={"default": without_thinking, "none": str},
    cleaning_version=2,
    cleaning_elsewhere="default",
    metrics=(Accuracy,),
    default_metrics=("accuracy",),
    lead_metrics=("accuracy",),
    truth=lambda item: (item.answers, item.choices) if item.answers else None,
    truth_name="answer",
    shown_truth=_shown_truth,
    read_item=_read_item,
    question=_question,
    listed_truth=lambda item: item.answers,
)
