"""Where in a response its answer is stated. Every pattern is bounded, so a long response takes linear time."""

import re
from collections import deque
from dataclasses import dataclass

from murkbench.metrics.normalization import same_characters, without_latex

_LONGEST_SPAN = 400
# Only a model that repeats itself makes more, and its last ones say the same.
_MOST_STATEMENTS = 50
_NOUN = r"(?:answer|option|choice|letter|solution|result|response|conclusion)"
_QUALITY = r"(?:final|correct|right|best|closest|only|most\ \w{1,14})"
_CUE = re.compile(
    rf"""(?<![\w-])(?:
        (?P<final>final\ (?:answer|result|choice))(?:\ (?:is|would\ be))?\s{{0,3}}[:=-]?
      | (?:answer|{_QUALITY}\ {_NOUN}|my\ {_NOUN})(?:\ {_NOUN})?
        (?:\ (?:to|for|of|here|that|which|from|among)\b[^.:\n]{{0,150}}?)?,?
        (?:\ (?:is|would\ be|must\ be|should\ be|will\ be|(?:seems|appears)\ to\ be|becomes)\b\s{{0,3}}:?
          |["']?\s{{0,3}}[:=]|\ -\ |(?=\n))
      | (?:ans|option|choice|result)\s{{0,3}}[:=]
      | (?:i|we)(?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|go\ with|opt\ for)|i(?:'m|\ am)\ going\ with
      | (?:corresponds\ to|matches)(?=\ (?:option|choice|answer))
    )|<answer>|(?m:^)\#{{4}}(?=\ -?\d)|答案\w?[是为:]|故选""",
    re.IGNORECASE | re.VERBOSE,
)
_VERDICT = re.compile(
    rf"\ (?:is|would\ be|must\ be|seems)\ (?:clearly\ |therefore\ )?(?:correct|right(?=[.!,]|$)"
    rf"|(?:the|my)\ (?:{_QUALITY}\ ){{0,2}}(?:answer|option|choice)|the\ {_QUALITY}\ (?:one|fit|match))\b",
    re.IGNORECASE,
)
_BOX = re.compile(r"\\(?:boxed|fbox)\s?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){0,200})\}")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!approx\.)\s+|\n+|。")
_HEDGE = re.compile(
    r"\b(?:incorrect|wrong|not|if|whether|initial|original|previous|given)\b[\w ]{0,14}$", re.IGNORECASE
)


@dataclass(frozen=True)
class Statement:
    """The words in which an answer is given. After a final one, nothing earlier counts."""

    text: str
    final: bool


def plain(text: str) -> str:
    """Without markup, and with each \\boxed{x} said in words."""
    text = same_characters(without_latex(_BOX.sub(r"\\text{ <answer>}\1\\text{</answer> }", text)))
    return re.sub(r"[ \t]+", " ", re.sub(r"\*\*|__|(?<![\w)])\*(?=\w)|(?<=\w)\*(?![\w(])", "", text)).strip()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def statements(text: str) -> list[Statement]:
    """The explicit statements of an answer in `plain` text, last first."""
    found = []
    for cue in deque(_CUE.finditer(text), _MOST_STATEMENTS):
        if not _HEDGE.search(text[max(0, cue.start() - 30) : cue.start()].rpartition("\n")[2]):
            following = text[cue.end() : cue.end() + _LONGEST_SPAN].lstrip(" \n:").removeprefix("<answer>")
            span = next(iter(sentences(following.partition("</answer>")[0])), "")
            found.append((cue.start(), Statement(span, bool(cue["final"]) and bool(span))))
    for verdict in deque(_VERDICT.finditer(text), _MOST_STATEMENTS):
        before = sentences(text[max(0, verdict.start() - _LONGEST_SPAN) : verdict.start()])
        subject = re.split(
            r"[,;] |\b(?:so|thus|therefore|hence|but|that|think|believe)\b", before[-1] if before else ""
        )[-1]
        if not re.search(r"\b(?:if|whether|neither|none|which|what)\b", subject, re.IGNORECASE):
            found.append((verdict.start(), Statement(subject.strip(), False)))
    return [statement for _, statement in sorted(found, key=lambda pair: -pair[0]) if statement.text]
