"""Numbers as people and models write them, and when two are the same answer."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
).split()
_DECIMAL = r"(?:(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})"
NUMBER = re.compile(
    rf"(?P<minus>(?<![\w)%])(?<![\d)] )-\ ?[$€£]?)?(?<![\d.^_√])(?<![A-Za-z])"
    rf"(?:(?P<whole>\d{{1,9}})\ (?=\d{{1,9}}/\d))?(?P<top>{_DECIMAL})(?:\ ?/\ ?(?P<bottom>-?{_DECIMAL}))?"
    r"(?P<power>[eE][-+]?\d{1,2}\b)?(?!\d)"
)
_WORD = re.compile(rf"(?<![\w-])({'|'.join(_WORDS)})(?![\w-]| (?:hundred|thousand|million))", re.IGNORECASE)


@dataclass(frozen=True)
class Number:
    text: str
    # None for something like 1/0 or 2√3, which is an answer but equals no number.
    value: Fraction | None
    decimals: int
    start: int
    end: int


def find_numbers(text: str, words: bool = False) -> list[Number]:
    """With `words`, "three" counts too where there are no digits."""
    numbers = [_number(match) for match in NUMBER.finditer(text)]
    if numbers or not words:
        return numbers
    return [Number(m[0], Fraction(_WORDS.index(m[0].lower())), 0, *m.span()) for m in _WORD.finditer(text)]


def whole_number(text: str) -> Number | None:
    """The number that `text` is, but for a currency sign, a percent or degree sign, or a full stop."""
    bare = text.strip().lstrip("$€£ ").rstrip(".%° ")
    numbers = find_numbers(bare, words=True)
    return numbers[0] if numbers and (numbers[0].start, numbers[0].end) == (0, len(bare)) else None


def _number(match: re.Match[str]) -> Number:
    top, bottom = (Fraction(part.replace(",", "")) for part in (match["top"], match["bottom"] or "1"))
    if tail := re.compile(r"(?: ?[√π]|\^)[-\w(√π)]{0,12}").match(match.string, match.end()):
        return Number(match[0] + tail[0], None, 0, match.start(), tail.end())
    value = (int(match["whole"] or 0) + top / bottom) * Fraction(f"1{match['power'] or ''}") if bottom else None
    decimals = 0 if match["bottom"] or match["power"] else len(match["top"].partition(".")[2])
    return Number(match[0], -value if value and match["minus"] else value, decimals, *match.span())


def _rounded(value: Fraction, decimals: int, cut: bool = False) -> Fraction:
    """Halves go away from zero, as on paper."""
    size = Fraction(math.floor(abs(value) * 10**decimals + (0 if cut else Fraction(1, 2))), 10**decimals)
    return -size if value < 0 else size


def same_number(given: Number, right: Number, rounding: str) -> bool:
    if given.value is None or right.value is None:
        return given.value is right.value and given.text == right.text
    if rounding == "one_decimal":
        return _rounded(given.value, 1) == _rounded(right.value, 1)
    if given.value == right.value:
        return True
    approximations = (_rounded(right.value, given.decimals), _rounded(right.value, given.decimals, cut=True))
    return given.decimals >= 2 and given.value != 0 and given.value in approximations
