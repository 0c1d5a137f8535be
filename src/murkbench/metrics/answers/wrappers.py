"""The first step: a reply without the code fence or the JSON that it came in."""

import json
import re
from collections.abc import Iterator

_FENCE = re.compile(r"(?m)^[ \t]*```[\w-]*[ \t]*$|```(?:json)?")
_OBJECT = re.compile(r"""\{\s*["']""")
# By rank. Keys are compared in lower case, without separators.
_ANSWER_KEYS = (
    "finalanswer answer correctanswer shortanswer ans 答案 choice option selectedoption correctoption letter "
    "result prediction response output value count label"
).split()
_MOST_OBJECTS = 20
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
_PAIR = re.compile(r"""["'](\w{1,20})["']\s?:\s?(?:"([^"\n]{0,400})"|'([^'\n]{0,400})'|([-\w.]{1,40})(?=\s*[,}]))""")


def unwrap(response: str) -> str:
    """The response, with a JSON object's answer said as `\\boxed{…}`."""
    text = _FENCE.sub("", response) if "```" in response else response
    for start, end, fields in reversed(list(_objects(text))):
        answer = _answer_in(fields)
        if answer is not None:
            return f"{text[:start]}\n\\boxed{{{answer}}}\n{text[end:]}"
    return text


def same_json(response: str, truth: str) -> bool:
    """Whether the truth is itself a JSON object, and the response is the same one."""
    if not _OBJECT.match(truth):
        return False
    try:
        return bool(json.loads(_FENCE.sub("", response)) == json.loads(truth))
    except (ValueError, RecursionError):
        return False


def _objects(text: str) -> Iterator[tuple[int, int, object]]:
    """Each JSON object in the text, with its place."""
    position = 0
    for _ in range(_MOST_OBJECTS):
        opening = _OBJECT.search(text, position)
        if not opening:
            return
        try:
            fields, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            # Single quotes, LaTeX's backslashes or a lost end. The finished pairs can still be read.
            pairs = _PAIR.findall(text, opening.start())
            fields, position = {key: "".join(values) for key, *values in pairs}, len(text)
        yield opening.start(), position, fields


def _answer_in(value: object, depth: int = 0) -> str | None:
    if depth > 4:
        return None
    if isinstance(value, dict):
        fields = {re.sub(r"[\W_]", "", key.lower()): each for key, each in value.items()}
        key = next((key for key in _ANSWER_KEYS if key in fields), None)
        if key is None and len(fields) != 1:
            return None
        return _answer_in(fields[key or next(iter(fields))], depth + 1)
    if isinstance(value, list):
        return ", ".join(_answer_in(each, depth + 1) or "" for each in value)
    if isinstance(value, bool):
        return "true" if value else "false"
    # JSON reads the start of an unescaped \frac or \boxed as a control character.
    return "unknown" if value in (None, "") else str(value).replace("\f", "\\f").replace("\b", "\\b")
