"""Numbers and formulas as people and models write them. A formula is read whole, never as a number inside it."""

import functools
import re
from dataclasses import dataclass, replace
from fractions import Fraction

from murkbench.metrics.answers.number_words import in_digits
from murkbench.metrics.answers.units import SCALE, SCALES, Unit, unit_at, unit_named

_WITH_COMMAS = r"[1-9]\d{0,2}(?:,\d{2,3}){0,9},\d{3}(?!,?\d)(?:\.\d{1,30})?"
_WITH_POINTS = r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,9}(?:,\d{1,30})?|\.\d{3},\d{1,2})(?!\.?\d)"
_WITH_SPACES = r"[1-9]\d{0,2}(?:[ ']\d{3}){1,9}(?![\d/-])(?:[.,]\d{1,30})?"
_DECIMAL_COMMA = r"(?<!\d,)\d{1,30},\d{1,30}(?![.,]?\d)"
_DECIMAL = (
    rf"(?:{_WITH_COMMAS}|{_WITH_POINTS}|{_WITH_SPACES}|{_DECIMAL_COMMA}|\d{{1,60}}(?:\.\d{{1,60}})?|\.\d{{1,30}})"
)
_MINUS = r"(?:-[ ]?|(?i:minus|negative)[ ]|[负負])"
_CURRENCY = "[$€£¥₹]"
_NUMBER = re.compile(
    rf"(?P<minus>{_MINUS})?\+?(?P<currency>{_CURRENCY}[ ]?)?(?P<late_minus>-)?(?:(?P<whole>\d{{1,9}})[ ](?=\d+/\d))?"
    rf"(?P<top>{_DECIMAL})(?:[ ]?/[ ]?(?P<bottom>-?{_DECIMAL}))?"
    r"(?:(?:[eE]|[ ]?[×x*·][ ]?10\^\(?)(?P<power>[-+]?\d{1,2})\)?)?"
)
FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp|sqrt"
_FUNCTION = rf"(?<![A-Za-z])(?:(?:{FUNCTIONS})(?![A-Za-z])(?:_\w{{1,3}})?|(?:the )?(?:square )?root(?: of)?)"
# "a" and "I" before a word are words themselves.
_VARIABLE = r"(?<![A-Za-z'])(?![aAI] [A-Za-z]{2})[A-Za-z\u03b1-\u03c9](?:_\w{1,3})?(?![A-Za-z']|\.[a-z]|(?<=[A-Z])\d)"
_ATOM = rf"(?>(?:\d{{1,9}} (?=\d{{1,9}}/\d))?{_DECIMAL}(?:\.\d{{1,9}}){{0,3}}|[π∞]|(?<![A-Za-z])pi\b|{_VARIABLE})"
_TERM = rf"(?:[-±√∛(]|(?<=[±√(]) |{_FUNCTION} ?|{_CURRENCY} ?){{0,8}}{_ATOM}(?:\)|!(?= ?[-+*/=)])){{0,8}}"
_LINK = (
    r"(?: ?[-+±*/×·÷^] ?|\*\*|:| : | (?:x|times|over|plus|minus) (?=\d)| (?=[π√]|pi\b|[xyz]\b(?!-[a-z]{2}))"
    rf"| (?={_FUNCTION} ?[\d(x])|(?<=[π)]) (?=[b-z]\b)|)"
)
_RUN = re.compile(rf"(?<![A-Za-z\d^_])(?:(?<![\w)%]){_MINUS})?{_TERM}(?:{_LINK}{_TERM}){{0,40}}")
# The digits of a name such as Q1 are no number.
_HAS_VALUE = re.compile(r"(?<![A-Z\d])\d|[π∞]|\bpi\b")
_ORDINAL = re.compile(r"(?:st|nd|rd|th)\b")
_LETTERS = re.compile(r"[A-Za-z]{1,20}")


@dataclass(frozen=True)
class Number:
    """A number or a formula in a text, with its scale and unit."""

    start: int
    end: int
    # Without the scale and the unit.
    formula: str
    # None for anything but a rational number, such as 2√3, 3:05 or 1/0.
    value: Fraction | None = None
    decimals: int = 0
    scale: Fraction | int = 1
    unit: Unit | None = None


def has_digits(text: str) -> bool:
    return _HAS_VALUE.search(text) is not None


def with_digits(text: str) -> str:
    """The text, with its number words as digits if it has no others."""
    return text if has_digits(text) else in_digits(text)


def find_numbers(text: str) -> list[Number]:
    """The numbers and formulas in `plain` text, in order."""
    numbers: list[Number] = []
    position = 0 if has_digits(text) else len(text)
    while run := _RUN.search(text, position):
        position = run.end()
        if not has_digits(run[0]):
            continue
        number = _read(text, *_balanced(text, *run.span()))
        position = max(position, number.end)
        if numbers and _continues(numbers[-1], number, text):
            number = _sum(numbers.pop(), number)
        numbers.append(number)
    return numbers


@functools.lru_cache(maxsize=20_000)
def whole_number(text: str) -> Number | None:
    """The number or formula that `text` is, if it is nothing else."""
    bare = with_digits(text.strip().removesuffix(".").strip())
    numbers = find_numbers(bare)
    if len(numbers) == 1 and not (bare[: numbers[0].start] + bare[numbers[0].end :]).strip("() "):
        return numbers[0]
    return None


def _balanced(text: str, start: int, end: int) -> tuple[int, int]:
    """A run's place without the brackets that belong to the sentence around it."""
    opened: list[int] = []
    for position in range(start, end):
        if text[position] == "(":
            opened.append(position)
        elif text[position] == ")":
            if not opened:
                return start, position
            opened.pop()
    if opened:
        return _balanced(text, start + 1, end) if opened[0] == start else (start, opened[0])
    if text[start] == "(" and text[end - 1] == ")" and "(" not in text[start + 1 : end]:
        return start + 1, end - 1
    return start, end


def _read(text: str, start: int, end: int) -> Number:
    match = _NUMBER.match(text, start, end)
    if match:
        number = _with_unit(_rational(match), text)
        ordinal = _ORDINAL.match(text, number.end)
        if ordinal:
            return replace(number, end=ordinal.end())
        if number.end >= end and not _LETTERS.match(text, number.end):
            return number
    number = _with_unit(Number(start, end, text[start:end]), text)
    letters = _LETTERS.match(text, number.end)
    return Number(start, letters.end(), text[start : letters.end()]) if letters else number


def _rational(match: re.Match[str]) -> Number:
    top, bottom = _with_point(match["top"]), Fraction(_with_point(match["bottom"] or "1"))
    if not bottom:
        return Number(*match.span(), match[0])
    value = Fraction(top)
    decimals = len(top.partition(".")[2])
    if match["bottom"] or match["power"]:
        value = (int(match["whole"] or 0) + value / bottom) * Fraction(10) ** int(match["power"] or 0)
        decimals = 0
    if match["minus"] or match["late_minus"]:
        value = -value
    return Number(*match.span(), match[0], value, decimals, unit=unit_named((match["currency"] or "").strip()))


def _with_point(digits: str) -> str:
    """1,250.5, 1.250,5 and 1 250,5 as 1250.5."""
    if digits.isdigit():
        return digits
    if re.fullmatch(f"-?{_WITH_COMMAS}", digits):
        return digits.replace(",", "")
    if re.fullmatch(f"-?{_WITH_POINTS}", digits):
        digits = digits.replace(".", "")
    return re.sub("[ ']", "", digits).replace(",", ".")


def _with_unit(number: Number, text: str) -> Number:
    scale = SCALE.match(text, number.end)
    if scale:
        number = replace(number, end=scale.end(), scale=SCALES[scale[1]])
    elif number.unit and re.match(r"m\b", text[number.end : number.end + 2]):
        return replace(number, end=number.end + 1, scale=SCALES["million"])
    unit, end = unit_at(text, number.end)
    return number if end == number.end else replace(number, end=end, unit=number.unit or unit)


def _continues(first: Number, second: Number, text: str) -> bool:
    """Whether the two are one amount, as 2 hours and 30 minutes are."""
    if not (first.unit and second.unit and first.value is not None and second.value is not None):
        return False
    smaller = first.unit.measure == second.unit.measure and second.unit.size < first.unit.size
    return smaller and text[first.end : second.start].strip(", ") in ("", "and")


def _sum(first: Number, second: Number) -> Number:
    assert first.unit and second.unit and first.value is not None and second.value is not None
    value = first.value + second.value * second.unit.size / first.unit.size
    return replace(first, end=second.end, formula=str(value), value=value, decimals=0)
