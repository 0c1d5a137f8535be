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
      | it\ (?:should|must)\ be(?=\ \(?(?-i:[A-Z])\b)
      | (?:corresponds\ to|matches)(?=\ (?:option|choice|answer))
    )|<answer>|(?m:^)\#{{4}}(?=\ -?\d)|答案\w?[是为:]|故选""",
    re.IGNORECASE | re.VERBOSE,
)
_VERDICT = re.compile(
    rf"\ (?:is|would\ be|must\ be|seems)\ (?:clearly\ |therefore\ )?(?:correct|right(?=[.!,]|$)"
    rf"|(?:the|my)\ (?:{_QUALITY}\ ){{0,2}}(?:answer|option|choice)|the\ {_QUALITY}\ (?:one|fit|match))\b"
    r"|\ fits\ (?:best|better)\b",
    re.IGNORECASE,
)
_NEXT_QUESTION = re.compile(r"\n(?:Question|Problem|Q)\ ?\d{0,3}:")
_BOX = re.compile(r"\\(?:boxed|fbox)\s?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){0,200})\}")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!approx\.)\s+|\n+|。")
_HEDGE = re.compile(
    r"\b(?:incorrect|wrong|not|if|whether|initial|original|previous|given|verify|check|confirm)\b[\w ]{0,14}$",
    re.IGNORECASE,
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


def breaks_off(text: str) -> bool:
    """Whether the text stops in the middle of a calculation or a sentence."""
    return re.search(r"(?:[=+×÷:,(]| [-*/]| (?:the|of|to|is|and|so|we))$", text[-8:]) is not None


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def statements(text: str) -> list[Statement]:
    """The explicit statements of an answer in `plain` text, last first."""
    found = []
    # A model may go on to invent a next question, and answer that too.
    if (first := _CUE.search(text)) and (invented := _NEXT_QUESTION.search(text, first.end())):
        text = text[: invented.start()]
    for cue in deque(_CUE.finditer(text), _MOST_STATEMENTS):
        before = re.split(r"[.!?] |\n", text[max(0, cue.start() - 150) : cue.start()])[-1]
        supposed = "would" in cue[0] and re.match(r"(?:if|had)\b.{0,150}\b(?:had|were|asked)\b", before, re.IGNORECASE)
        if not (supposed or _HEDGE.search(before[-30:])):
            following = text[cue.end() : cue.end() + _LONGEST_SPAN].lstrip(" \n:").removeprefix("<answer>")
            span = next(iter(sentences(following.partition("</answer>")[0])), "")
            found.append((cue.start(), Statement(span, bool(cue["final"]) and bool(span))))
    for verdict in deque(_VERDICT.finditer(text), _MOST_STATEMENTS):
        lead = sentences(text[max(0, verdict.start() - _LONGEST_SPAN) : verdict.start()])
        subject = re.split(
            r"[,;] |\b(?:so|thus|therefore|hence|but|that|think|believe|reflection)\b", lead[-1] if lead else ""
        )[-1]
        if not re.search(r"\b(?:if|whether|neither|none|which|what)\b", subject, re.IGNORECASE):
            found.append((verdict.start(), Statement(subject.strip(), False)))
    return [statement for _, statement in sorted(found, key=lambda pair: -pair[0]) if statement.text]
