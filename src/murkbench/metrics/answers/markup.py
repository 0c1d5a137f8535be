"""An answer's LaTeX and Markdown as plain text.

Unlike a page's, this text keeps the spaces between words, and every bracket that a formula's value depends on.
"""

import re

from murkbench.metrics.normalization import same_characters
from murkbench.pages.maths import plain_separators, symbol
from murkbench.pages.prose import FORMULA, formula_of

_DEEPEST = 8
_ARGUMENT = r"(?:\ ?\{([^{}]*)\}|\ ?(\d|\\pi\b|(?<=\ )[a-z]))"
_STYLES = r"text\w{0,6}|math\w{2,4}|mbox|boldsymbol|bm|operatorname|emph|underline"
# Each matches only a command whose arguments hold no other, so passes work from the inside out.
_FRACTION = re.compile(rf"\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_ROOT = re.compile(rf"\\sqrt(?:\[(\w{{1,3}})\])?{_ARGUMENT}")
_SCRIPT = re.compile(r"([\^_])\{([^{}]*)\}")
_STYLED = re.compile(rf"\\(?:{_STYLES}) ?\{{([^{{}}]*)\}}")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{([^{}]*)\}")
_OTHER = re.compile(rf"\\(?![dtc]?frac|sqrt|boxed|fbox|{_STYLES})([A-Za-z]+)\{{([^{{}}]*)\}}")
_GROUP = re.compile(r"(\\[A-Za-z]+(?:\[\w{1,3}\])? ?|[\^_}])?\{([^{}]*)\}")
_DEGREES = re.compile(r"\^ ?(?:\{ ?\\circ ?\}|\\circ)|\\degree\b")
_LAYOUT = re.compile(r"\\(?:left|right|[bB]igg?|displaystyle)(?![A-Za-z])|\\!|\\(?:begin|end)\{[\w*]{1,20}\}")
_SPACE = re.compile(r"\\\\|\\[,;: ]|\\q?quad\b|\\hline|\\[][()]|(?<=[\w{}])~")
_SIMPLE = re.compile(r"-?\d+(?:\.\d+)?|[^\W\d]|\\[a-z]+|√\d+")
_FACTOR = re.compile(
    r" ?(?:[\d(^√π]|\\(?:pi|sqrt|[dt]?frac|sin|cos|tan|ln|log))| ?[b-ln-z](?![A-Za-z])|[aA-Z](?![A-Za-z])"
)
_EMPHASIS = re.compile(r"(?<!\d)\*\*|\*\*(?!\d)|__|`|(?<![\w)])\*(?=\w)|(?<=\w)\*(?![\w(])")
_BOXES_IN_A_ROW = re.compile(r" ?</answer> {0,3}(,|,? ?(?:or|and)) {0,3}<answer>")


def plain(text: str) -> str:
    """The text without markup. Each `\\boxed{x}` becomes `<answer>x</answer>`."""
    text = _EMPHASIS.sub("", text)
    if re.search(r"[\\${]", text):
        text = _without_latex(text)
    if not text.isascii():
        text = same_characters(text.replace("º", "°"))
    return re.sub(r"[ \t]{2,}|\t", " ", text).strip()


def _without_latex(text: str) -> str:
    text = plain_separators(text).replace("\\\\", " ").replace(r"\$", "\0").replace(r"\{", "⦃").replace(r"\}", "⦄")
    text = FORMULA.sub(lambda match: formula_of(match) if match["inline"] else f" {formula_of(match)} ", text)
    # A dollar sign that is left stands for money only beside a number.
    text = re.sub(r"(?<!\d)\$(?!\d)", "", text)
    text = _SPACE.sub(" ", _LAYOUT.sub("", _DEGREES.sub("°", text)))
    for _ in range(_DEEPEST):
        before, text = text, _innermost(text)
        if text == before:
            break
    text = re.sub(r"\\([A-Za-z]{2,20}|[%&#_])", _symbol, text)
    text = _BOXES_IN_A_ROW.sub(r" \1 ", text)
    return text.replace("\0", "$").replace("⦃", "{").replace("⦄", "}")


def _innermost(text: str) -> str:
    if "\\" in text:
        text = _STYLED.sub(lambda match: match[1], text)
        text = _FRACTION.sub(_fraction, _ROOT.sub(_root, text))
        text = _BOX.sub(lambda match: f" <answer>{' '.join(match[1].split())}</answer> ", text)
        text = _OTHER.sub(r"\\\1(\2)", text)
    text = _SCRIPT.sub(lambda match: match[1] + _operand(match[2], match), text)
    return _GROUP.sub(lambda match: match[0] if match[1] else match[2], text)


def _symbol(match: re.Match[str]) -> str:
    return symbol(match[1]) or f" {match[1]}"


def _operand(text: str, before: re.Match[str] | None = None) -> str:
    """In brackets, unless it is one thing that can't run into what follows the match `before`."""
    text = text.strip()
    runs_on = before is not None and before.string[before.end() : before.end() + 1].isalnum()
    return text if _SIMPLE.fullmatch(text) and not runs_on else f"({text})"


def _root(match: re.Match[str]) -> str:
    inner = match[2] or match[3] or ""
    return f"({_operand(inner)}^(1/{match[1]}))" if match[1] else f"√{_operand(inner, match)}"


def _fraction(match: re.Match[str]) -> str:
    top, bottom = _operand(match[1] or match[2] or ""), _operand(match[3] or match[4] or "")
    before = match.string[max(0, match.start() - 2) : match.start()].rstrip()[-1:]
    if before.isdigit() and top.isdigit() and bottom.isdigit():
        return f" {top}/{bottom}"
    if before.isdigit() or before in ("/", "^") or _FACTOR.match(match.string, match.end()):
        return f"({top}/{bottom})"
    return f"{top}/{bottom}"
