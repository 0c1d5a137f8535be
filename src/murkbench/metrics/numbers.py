"""Numbers as people and models write them, and when two are the same answer."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
).split()
_TENS = "thirty forty fifty sixty seventy eighty ninety".split()
_WORD_VALUES = {word: value for value, word in enumerate(_WORDS)} | {w: 10 * n for n, w in enumerate(_TENS, 3)}
_DECIMAL = r"(?:(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,3}(?:\ \d{3}){1,9}(?![\d/-])|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})"
NUMBER = re.compile(
    r"(?P<minus>(?<![\w)%])(?<![\d)] )(?:-\ ?|[Nn]egative\ )[$€£]?)?(?<![\d.^_√])(?<![A-Za-z])"
    rf"(?:(?P<whole>\d{{1,9}})\ (?=\d{{1,9}}/\d))?(?P<top>{_DECIMAL})(?:\ ?/\ ?(?P<bottom>-?{_DECIMAL}))?"
    r"(?:(?:[eE]|\ ?[×x*·]\ ?10\^\(?)(?P<power>[-+]?\d{1,2})\b\)?)?(?!\d)"
)
# What makes a number part of an expression or a ratio: 2√3, 5x + 2, 3:4.
_TAIL = re.compile(r"(?: ?[√π]|\^|:(?=\d)|(?=[abcknxyz]\b))[-\w(√π)]{0,12}")
_SCALE = re.compile(r" ?(%|percent|thousand|million|billion)")
_SCALE_POWERS = {"%": -2, "percent": -2, "thousand": 3, "million": 6, "billion": 9}
_WORD = re.compile(
    rf"(?<![\w-])({'|'.join(_WORD_VALUES)})(?:(?<=ty)[- ]({'|'.join(_WORDS[1:10])}))?"
    r"(?![\w-]| (?:hundred|thousand|million))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Number:
    text: str
    # None for something like 1/0 or 2√3, which is an answer but equals no number.
    value: Fraction | None
    decimals: int
    start: int
    end: int
    # "25%" answers both 25 and 0.25, and "1.2 million" both 1.2 and 1,200,000.
    scale: Fraction | int = 1


def find_numbers(text: str, words: bool = False) -> list[Number]:
    """With `words`, "three" counts too where there are no digits."""
    numbers: list[Number] = []
    for match in NUMBER.finditer(text):
        if not numbers or match.start() >= numbers[-1].end:
            numbers.append(_number(match))
    if numbers or not words:
        return numbers
    spelt = (
        (match, sum(_WORD_VALUES[word.lower()] for word in match.groups() if word)) for match in _WORD.finditer(text)
    )
    return [Number(match[0], Fraction(value), 0, *match.span()) for match, value in spelt]


def whole_number(text: str) -> Number | None:
    """The number that `text` is, but for a currency sign, a percent or degree sign, or a full stop."""
    bare = text.strip().lstrip("$€£ ").rstrip(".%° ")
    numbers = find_numbers(bare, words=True)
    return numbers[0] if numbers and (numbers[0].start, numbers[0].end) == (0, len(bare)) else None


def _number(match: re.Match[str]) -> Number:
    top, bottom = (Fraction(re.sub("[, ]", "", part)) for part in (match["top"], match["bottom"] or "1"))
    if tail := _TAIL.match(match.string, match.end()):
        return Number(match[0] + tail[0], None, 0, match.start(), tail.end())
    value = (int(match["whole"] or 0) + top / bottom) * Fraction(10) ** int(match["power"] or 0) if bottom else None
    decimals = 0 if match["bottom"] or match["power"] else len(match["top"].partition(".")[2])
    scale = Fraction(10) ** _SCALE_POWERS[unit[1]] if (unit := _SCALE.match(match.string, match.end())) else 1
    return Number(match[0], -value if value and match["minus"] else value, decimals, match.start(), match.end(), scale)


def _rounded(value: Fraction, decimals: int, cut: bool = False) -> Fraction:
    """Halves go away from zero, as on paper."""
    size = Fraction(math.floor(abs(value) * 10**decimals + (0 if cut else Fraction(1, 2))), 10**decimals)
    return -size if value < 0 else size


def same_number(given: Number, right: Number, rounding: str) -> bool:
    if given.value is None or right.value is None:
        return given.value is right.value and given.text == right.text
    if given.value * given.scale == right.value * right.scale:
        return True
    if rounding == "one_decimal":
        return _rounded(given.value, 1) == _rounded(right.value, 1)
    if given.value == right.value:
        return True
    approximations = (_rounded(right.value, given.decimals), _rounded(right.value, given.decimals, cut=True))
    return given.decimals >= 2 and given.value != 0 and given.value in approximations
