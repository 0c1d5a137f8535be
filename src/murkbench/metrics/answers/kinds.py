"""The kinds of answer. A kind says what to look for in a response, and how to compare it with the truth."""

import functools
import re
from typing import Literal

from murkbench.metrics.answers.equality import listed_numbers
from murkbench.metrics.answers.markup import plain
from murkbench.metrics.answers.numbers import whole_number
from murkbench.metrics.answers.verdicts import meaning

Kind = Literal["option", "yes_no", "number", "numbers", "formula", "text"]

# With a leading zero, digits are a code: 007 is not 7. So are digits with a capital, such as the seat 12B.
_CODE = re.compile(r"0\d+|\d+[A-Z]{1,3}\d*|[A-Z]-?\d+[A-Z]?|[a-z]\d+")
_ALGEBRA = re.compile(r"(?=.*[-+*/^=<>≤≥√π])(?:[-+*/^=<>≤≥√π()\d. ]|(?<![A-Za-z])[a-z]{1,2}(?![A-Za-z])|[A-Z] ?=)+")


@functools.lru_cache(maxsize=20_000)
def truths_in(answer: str) -> tuple[tuple[Kind, str], ...]:
    """What a dataset's answer accepts, each with its kind. `3 or 7` and `3; 7` accept either number."""
    text = plain(answer).replace("<answer>", "").replace("</answer>", "").strip()
    parts = re.split(r",? or |[;|]|, " if " or " in text else "[;|]", text)
    if len(parts) > 1 and all(map(whole_number, parts)):
        return tuple(("number", part.strip()) for part in parts)
    named = re.fullmatch(r"[A-Za-z] ?= ?([^A-Za-z=]+)", text)
    if named and whole_number(named[1]):
        return (("number", named[1]),)
    kind = _kind(text)
    # "One" and "none" are words as well as numbers.
    spelt = kind == "number" and text.replace(" ", "").isalpha()
    return ((kind, text), ("text", text)) if spelt else ((kind, text),)


def _kind(text: str) -> Kind:
    if meaning(text) is not None:
        return "yes_no"
    number = whole_number(text)
    if _CODE.fullmatch(text) and not (number and (number.unit or text[-1] in "KM")):
        return "text"
    if number:
        return "number"
    if listed_numbers(text):
        return "numbers"
    return "formula" if _ALGEBRA.fullmatch(text) and not re.fullmatch(r"[a-z]+(?:[-/][a-z]+)+", text) else "text"
