"""Writing systems and languages: which text has no spaces between its words, and which is not English."""

import functools
import re
from collections.abc import Sequence
from typing import Any

# As signatures name it: a word, or a character with its marks in a script without spaces.
UNIT = "word+unspaced-char"

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー。、]"
_ENGLISH = frozenset("a an the of on in is are and with at to his her their two some".split())
_OTHER = frozenset(
    "un une le la les des du de et sur dans avec el los las una con en y del ein eine einem einer der die das und "
    "mit auf im um uma com em il di che een het van op".split()
)
_ENOUGH_WORDS = 100


@functools.cache
def _pattern(source: str) -> Any:
    """Unicode's script properties need `regex`, which English text never has to import."""
    import regex

    return regex.compile(source)


def spaced(text: str) -> str:
    """The text with each character of a script without spaces as a word of its own."""
    if text.isascii():
        return text
    return " ".join(_pattern(rf"{_UNSPACED}\p{{M}}*").sub(r" \g<0> ", text).split())


def without_gaps(text: str) -> str:
    """The text without spaces beside such characters, where they only come of line breaks and taste."""
    if text.isascii():
        return text
    return str(_pattern(rf"(?<={_UNSPACED}) | (?={_UNSPACED})").sub("", text))


def without_invisible(text: str) -> str:
    """The text without direction marks, joiners, variation selectors and the like."""
    return text if text.isascii() else str(_pattern(r"\p{Default_Ignorable_Code_Point}").sub("", text))


def in_other_script(text: str) -> bool:
    """Whether the text is written in a script other than Latin. One that quotes a foreign word is not."""
    if text.isascii():
        return False
    words = script_words(text)
    foreign = sum(bool(_pattern(r"(?![\p{Latin}\p{Common}])\p{L}").match(word)) for word in words)
    return foreign > 0 and 2 * foreign >= len(words)


def script_words(text: str) -> list[str]:
    """The lower-case words of any script, without punctuation."""
    return list(_pattern(r"[\p{L}\p{M}\p{N}]+").findall(spaced(text.lower())))


def not_english(texts: Sequence[str]) -> bool:
    """Whether many of the texts are in another language, going by their script and their commonest words."""
    if 5 * sum(map(in_other_script, texts)) > len(texts):
        return True
    words = re.findall(r"\w+", " ".join(texts).lower())
    english = sum(word in _ENGLISH for word in words)
    other = sum(word in _OTHER for word in words)
    return other > english or (len(words) >= _ENOUGH_WORDS and 20 * english < len(words))
