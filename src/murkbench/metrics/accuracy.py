"""Accuracy of answers. A response with no answer is wrong, counted apart, and never guessed for."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from murkbench.datasets.items import Item
from murkbench.metrics.base import Corpus, Metric, MetricSpec, Numbers
from murkbench.metrics.normalization import same_spacing
from murkbench.metrics.numbers import Number, find_numbers, same_number, whole_number
from murkbench.metrics.options import DECLINES, pick_option
from murkbench.metrics.statements import breaks_off, plain, sentences, statements
from murkbench.settings import Settings

_ASIDE = re.compile(
    r"\((?=[^()]{0,80}[A-Za-z]{3})[^()]{0,80}\)|\b(?:step|line|question|figure|table) \d{1,3}\b", re.IGNORECASE
)
_BOLD = re.compile(r"\*\*([^*\n]{1,40})\*\*(?!:)")
_LIST_OR_TABLE = re.compile(r"^[*•] |^- \D| \| |^\d{1,2}\.$")
_CIRCUMSTANCE = re.compile(
    r"\b(?:than|after|over|within|for|per|in|every|each|all|on|by day|year) (?:the |all )?\$?$", re.IGNORECASE
)
_CHECK_OR_STEP = re.compile(r"(?mi)^(?:\d{1,2}\. (?=[a-z])|(?:check|verification|to check|to verify)\b.*)")
_RANGE = re.compile(r"\bbetween \$?[\d.,]{1,20} and \$?[\d.,]{1,20}\W{0,2}$")
_APPROACH = re.compile(r"\W*(?:(?:about|approximately|around|roughly|exactly|therefore|thus)\W+)?", re.IGNORECASE)
_EQUALS = re.compile("[=≈]")
_VERB = re.compile(r"\b(?:is|are|be|was|were|equals|gets?|has|have|makes?|takes?|total of)\b")
_MOST_NUMBERS = 8


class AccuracyOptions(Settings):
    # exact: equal, or rightly rounded or cut to two or more decimals. one_decimal makes 0.26 equal 0.34.
    rounding: Literal["exact", "one_decimal"] = "exact"


class Accuracy(Metric):
    name = "accuracy"
    outputs = columns = ("accuracy", "unanswered", "chance")
    headline = proportions = ("accuracy", "unanswered")
    lower_is_better, undirected = ("unanswered",), ("chance",)
    definition = "extracted-answer"
    Options = AccuracyOptions

    def __init__(self, spec: MetricSpec, corpus: Corpus) -> None:
        super().__init__(spec, corpus)
        # A cell's statistics and details are asked for one after the other.
        self._judged = functools.lru_cache(maxsize=1)(self._judge)

    def statistics(self, predictions: Sequence[str]) -> Numbers:
        judged = zip(self._judged(tuple(predictions)), self.corpus.items, strict=True)
        return np.array(
            [
                [correct, extracted is None, 1 / len(item.choices) if item.choices else 0]
                for (extracted, correct), item in judged
            ],
            float,
        )

    def details(self, predictions: Sequence[str]) -> list[dict[str, Any]]:
        return [{"extracted": extracted, "correct": correct} for extracted, correct in self._judged(tuple(predictions))]

    def _judge(self, predictions: tuple[str, ...]) -> list[tuple[str | None, bool]]:
        pairs = zip(predictions, self.corpus.items, strict=True)
        return [judge(text, item, self.spec.options["rounding"]) for text, item in pairs]


def judge(response: str, item: Item, rounding: str = "exact") -> tuple[str | None, bool]:
    """The answer found in the response, and whether it is right. Only the answer's kind guides the search."""
    # A question given with a letter as its answer but without its options.
    lettered = not item.choices and all(re.fullmatch("[A-E]", answer) for answer in item.answers)
    if item.choices or lettered:
        letter = pick_option(response, item.choices or [""] * 5)
        return letter, letter in item.answers
    answers = [plain(answer) for answer in item.answers]
    numbers = [whole_number(part) for answer in answers for part in re.split(r",? or |[;|]|, ", answer)]
    if all(numbers):
        if (given := _stated_number(response)) is None:
            return None, False
        return given.text, any(right and same_number(given, right, rounding) for right in numbers)
    phrase = _stated_phrase(plain(response))
    return phrase, phrase is not None and _comparable(phrase) in map(_comparable, answers)


def _stated_number(response: str) -> Number | None:
    """An explicit statement, else the last number in bold, else the one that the last sentence arrives at."""
    text = plain(response)
    for statement in statements(text):
        span = _ASIDE.sub("", re.split(r",? (?:because|since|as|which|where|when)\b", statement.text)[0])
        span = re.split("[=≈]", span)[-1]
        if numbers := find_numbers(span, words=True):
            hedged = len(numbers) > 1 and span[numbers[0].end : numbers[1].start].strip(", ") == "or"
            if (hedged and not same_number(numbers[1], numbers[0], "one_decimal")) or _RANGE.search(span):
                return None
            leads = _APPROACH.fullmatch(span[: numbers[0].start])
            return numbers[0] if leads else _arrived_at(span, numbers[-_MOST_NUMBERS:])
        if statement.final or DECLINES.search(statement.text):
            return None
    for bold in reversed(_BOLD.findall(response)):
        if len(numbers := find_numbers(plain(bold))) == 1 and numbers[0].start <= 1 and not bold.endswith(":"):
            return numbers[0]
    if breaks_off(text):
        return None
    parts = sentences(_ASIDE.sub("", _CHECK_OR_STEP.sub("", text)))
    prose = [part for part in parts if not _LIST_OR_TABLE.search(part)]
    for part in reversed(prose if any(map(find_numbers, prose)) else parts):
        if DECLINES.search(part) or _RANGE.search(part):
            return None
        if numbers := [n for n in find_numbers(part) if not part.endswith(("not ", "n't "), 0, n.start)]:
            return _arrived_at(part, numbers[-_MOST_NUMBERS:])
    spelt = parts and not find_numbers(parts[-1]) and find_numbers(parts[-1], words=True)
    return spelt[0] if spelt else None


def _arrived_at(sentence: str, numbers: list[Number]) -> Number:
    """18, in "3 × 6 = 18" as in "She has 18 left after 3 days"."""
    free = [n for n in numbers if not _CIRCUMSTANCE.search(sentence[max(0, n.start - 14) : n.start])] or numbers
    for lead in (_EQUALS, _VERB):
        ends = [match.end() for match in lead.finditer(sentence) if match.end() <= free[-1].start]
        if ends:
            return next(number for number in free if number.start >= ends[-1])
    return free[-1]


def _stated_phrase(text: str) -> str | None:
    if stated := statements(text):
        text = stated[0].text
    elif DECLINES.search(text):
        return None
    first = next(iter(sentences(text)), "")
    return (verdict[0] if (verdict := re.match(r"(?i)(?:yes|no)(?=[,;:])", first)) else first.rstrip(".!")) or None


def _comparable(phrase: str) -> str:
    return re.sub(r"^(?:a|an|the) ", "", same_spacing(phrase).casefold().strip(" .!\"'"))
