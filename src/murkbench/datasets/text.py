"""Text and JSON files, however they were saved."""

import codecs
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from murkbench.errors import MurkbenchError
from murkbench.images import MAX_FILE_BYTES, read_file
from murkbench.settings import MOST_NESTING

# UTF-32's mark begins with UTF-16's, so it goes first.
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
# As pasted from a chat or a web page. Line 1 stays, empty, so that line numbers hold.
_FENCED = re.compile(r"```\w* *(\n.*\n)```\s*", re.DOTALL)
_TOO_DEEP = f"it is nested too deeply: the limit is {MOST_NESTING} levels"
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")


@dataclass(frozen=True)
class Record:
    """A row or JSON object, with its fields under `column_name`s and the place to name in an error."""

    place: str
    fields: dict[str, Any]


def column_name(name: object) -> str:
    """`File Name`, `file-name` and `fileName` are all `file_name`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name).strip())
    return re.sub(r"[\s_-]+", "_", words).lower()


def to_record(place: str, value: object) -> Record:
    if not isinstance(value, dict):
        raise MurkbenchError(f"{place}: expected an object with keys, not {value!r:.60}")
    fields = {column_name(name): content for name, content in value.items()}
    if len(fields) < len(value):
        raise MurkbenchError(f"{place}: two keys differ only in case or spacing: {', '.join(value)}")
    return Record(place, fields)


def read_text(path: Path, notes: list[str], most_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text with `\\n` line ends."""
    data = read_file(path, most_bytes)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise MurkbenchError("this is a spreadsheet or an archive. Export it as CSV, or unpack it.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        fault = MurkbenchError(f"line {line}: the text is not all in one known encoding. Save it as UTF-8.")
        if encoding != "utf-8" or _UTF8_SEQUENCE.search(data):
            raise fault from None
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            raise fault from None
        notes.append(f"line {line} is not UTF-8, so the file was read as Windows-1252")
    if "\0" in text:
        raise MurkbenchError("this is not a text file, or is UTF-16 with no byte order mark. Save it as UTF-8.")
    if not text.strip():
        raise MurkbenchError("the file is empty")
    # Files joined with `cat` carry a mark on later lines too; old DOS tools end a file with Ctrl-Z.
    text = re.sub(r"\r*\n\ufeff?|\r", "\n", text).rstrip("\x1a")
    if fenced := _FENCED.fullmatch(text):
        notes.append("the ``` lines around the file were not read")
        return fenced[1]
    return text


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(//.*\s+)?(\{\s*["}]|\[\s*[{\[\]])', text) is not None


def parse_json_values(text: str) -> list[tuple[int, Any]]:
    """Each top-level value with its line: one for a JSON file, many for JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_refuse_repeats)
    blank = re.compile(r"\s*")
    values, line, start, end = [], 1, 0, 0
    while (following := blank.match(text, end)) and following.end() < len(text):
        line += text.count("\n", start, following.end())
        start = following.end()
        try:
            value, end = decoder.raw_decode(text, start)
            _check_nesting(value)
        except json.JSONDecodeError as error:
            cause: object = "JSON has no comments" if text.startswith(("//", "/*"), error.pos) else error.msg
            raise MurkbenchError(f"line {error.lineno}, column {error.colno}: bad JSON ({cause})") from None
        except (RecursionError, ValueError, MurkbenchError) as error:
            cause = _TOO_DEEP if isinstance(error, RecursionError) else error
            raise MurkbenchError(f"in the JSON from line {line}: {cause}") from None
        values.append((line, value))
    return values


def _check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MOST_NESTING + 1):
        parts = (each.values() if isinstance(each, dict) else each if isinstance(each, list) else () for each in level)
        if not (level := [inner for part in parts for inner in part if isinstance(inner, dict | list)]):
            return
    raise MurkbenchError(_TOO_DEEP)


def json_records(values: list[tuple[int, Any]]) -> list[Record]:
    """The objects of a JSON list or of JSON Lines."""
    if len(values) == 1 and isinstance(values[0][1], list):
        return [to_record(f"entry {number}", value) for number, value in enumerate(values[0][1], 1)]
    return [to_record(f"line {line}", value) for line, value in values]


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        names = [name for name, _ in pairs]
        raise MurkbenchError(f"the key {next(n for n in names if names.count(n) > 1)!r} appears twice")
    return content


def scalar_text(value: object) -> str:
    """An id or a label as text. A spreadsheet or dataframe may have turned 7 into 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()
