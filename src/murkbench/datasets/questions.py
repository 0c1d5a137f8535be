"""Question files: AGIEval, GSM8K, AQuA, OneStopQA, and a plain form in JSON Lines or CSV."""

import json
import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from murkbench.datasets.arrow_files import is_arrow
from murkbench.datasets.caption_tables import caption_list, plain_columns
from murkbench.datasets.columns import Columns
from murkbench.datasets.delimited import delimited_records
from murkbench.datasets.items import Item, Reading, in_split, refuse_repeated_ids
from murkbench.datasets.text import Record, json_records, looks_like_json, parse_json_values, read_text, scalar_text
from murkbench.errors import MurkbenchError, located
from murkbench.pages.exercise import Chart, Exercise
from murkbench.settings import validate
from murkbench.store.keys import key_of

LETTERS = string.ascii_uppercase
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice|answer|opt?)_?)?[a-j]|(?:option|choice)_?\d")
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d\d?|\d{4,})|-?\d{1,3}([.\s]\d{3})+,\d+|-?0,\d+")
_LAYOUT_COLUMNS = ("table", "chart", "markup", "rationale", "other")


def read_questions(path: Path, split: str | None = None, columns: Mapping[str, str] | None = None) -> Reading:
    notes: list[str] = []
    with located(path):
        text = read_text(path, notes)
        values = parse_json_values(text) if looks_like_json(text) else []
        if len(values) == 1 and isinstance(values[0][1], dict) and isinstance(values[0][1].get("data"), list):
            format, items = "onestop_qa", _onestop_items(values[0][1]["data"])
        else:
            records = json_records(values) if values else _table_records(text, columns or {}, notes)
            format, items = _record_items(records, path.stem, columns or {})
        if not items:
            raise MurkbenchError("it holds no questions")
        refuse_repeated_ids(items)
        return Reading(format, in_split(items, split, notes), notes)


def holds_questions(path: Path) -> bool:
    """Whether a file has a question field or column, and so is not one of captions."""
    if not path.is_file() or is_arrow(path):
        return False
    with located(path):
        start = read_text(path, [])[:200_000]
    pattern = (
        r'"(question|problem)"\s*:'
        if looks_like_json(start)
        else r'(?:^|[,;\t|])[ "]*(question|problem)[ "]*(?:[,;\t|]|$)'
    )
    return re.search(pattern, start, re.IGNORECASE | re.MULTILINE) is not None


def _table_records(text: str, chosen: Mapping[str, str], notes: list[str]) -> list[Record]:
    def is_header(names: list[str]) -> bool:
        found = Columns(names, chosen)
        return sum(found.has(role) for role in ("question", "answer", "image", "text", "id")) >= 2

    if not (records := delimited_records(text, is_header, notes)):
        raise MurkbenchError("found no rows under a header such as `question,answer` or `image,text`")
    return records


def _record_items(records: list[Record], stem: str, chosen: Mapping[str, str]) -> tuple[str, list[Item]]:
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    columns = Columns(names, chosen)
    roles = {role: columns.find(role) for role in ("id", "image", "question", "passage", "choices", "answer", "split")}
    roles["text"] = columns.find("text") if roles["image"] else None
    # A page has one image, but an image may have many questions.
    if roles["question"] and "id" not in chosen:
        roles["id"] = next((name for name in ("question_id", "id") if name in names), None)
    if records and not (roles["question"] or roles["text"] or (roles["image"] and roles["answer"])):
        raise MurkbenchError(f"it holds no questions: its fields are {', '.join(names)}")
    options = sorted(name for name in names if _OPTION_COLUMN.fullmatch(name)) if not roles["choices"] else []
    others = [name for name in names if name not in (*roles.values(), *options, *_LAYOUT_COLUMNS)]
    if {"options", "label", "passage"} <= set(names):
        format = "agieval"
    elif {"options", "correct", "rationale"} <= set(names):
        format = "aqua"
    elif records and all("\n#### " in f"\n{record.fields.get('answer')}" for record in records):
        format = "gsm8k"
    else:
        format = "images" if roles["image"] else "questions"
    items = []
    for number, record in enumerate(records, 1):
        given = {role: record.fields.get(name or "") for role, name in roles.items()}
        if len(options) > 1:
            given["choices"] = [record.fields.get(name) for name in options]
        if format == "gsm8k":
            given["answer"] = str(given["answer"]).rpartition("####")[2]
        with located(record.place):
            item = _item(given, record.fields, f"{stem}-{number}", latex=format not in ("aqua", "gsm8k"))
        items.append(replace(item, metadata=item.metadata | plain_columns(record.fields, others)))
    return format, items


def _item(given: Mapping[str, Any], fields: Mapping[str, Any], fallback_id: str, latex: bool) -> Item:
    image, question, passage, text = (scalar_text(given[role]) for role in ("image", "question", "passage", "text"))
    choices = read_choices(given["choices"])
    item = Item(
        id=scalar_text(given["id"]) or (image if image and not question else fallback_id),
        image=image,
        split=scalar_text(given["split"]) or None,
        choices=choices,
        answers=read_answers(given["answer"], choices),
    )
    if re.search("[\b\f\v]|\t(?:imes|ext|heta|an)|\r(?:ight|ho)", "".join([passage, question, *choices])):
        raise MurkbenchError(r"it holds a control character. In JSON, write LaTeX's \frac as \\frac.")
    if image:
        return replace(item, text=text or None, question="\n\n".join(filter(None, [passage, question])))
    if not question:
        raise MurkbenchError("it has no question")
    if (
        not choices
        and item.answers[:1] in [(letter,) for letter in "ABCDE"]
        and not re.search(r"\b[A-E]\b", passage + question)
    ):
        raise MurkbenchError(
            f"its answer is {item.answers[0]}, but it has no options. Put them in `choices`, or in columns A, B, …"
        )
    if (markup := scalar_text(fields.get("markup")).lower()) not in ("", "latex", "plain"):
        raise MurkbenchError(f"`markup` is latex or plain, not {markup!r}")
    with located("chart"):
        chart = validate(Chart, spec) if (spec := _nested(fields.get("chart"))) else None
    latex = markup == "latex" if markup else latex
    return with_exercise(item, Exercise(question, passage, choices, _table(fields.get("table")), chart, latex))


def with_exercise(item: Item, exercise: Exercise) -> Item:
    """Adds what breakdowns go by. A file's own `group` column replaces the guess made here."""
    reading = len(exercise.passage) > 200 and exercise.choices and not re.search(r"\$[^$]*[=^]", exercise.passage)
    group = "reading" if reading else "maths_choice" if exercise.choices else "maths_free"
    extra = {"group": group, "figure": "yes" if exercise.has_figure else "no"}
    if exercise.passage:
        extra["passage"] = key_of(exercise.passage)[:12]
    return replace(item, exercise=exercise, choices=exercise.choices, metadata=extra)


def read_choices(value: object) -> tuple[str, ...]:
    """A list, a list written out as text, `a | b | c`, or {"A": …}. Letters before all the options are dropped."""
    if isinstance(value, str) and value.strip():
        if re.fullmatch(r"\s*\[[-\d\s.,]*\]\s*", value):
            value = _nested(value)
        elif len(value := caption_list(value)) == 1:
            value = re.split(r"\s*[|\n]\s*", value[0])
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        value = value["text"]
    if isinstance(value, dict) and "".join(sorted(map(str.upper, value))) == LETTERS[: len(value)]:
        value = [value[letter] for letter in sorted(value, key=str.upper)]
    if isinstance(value, list) and any(isinstance(choice, dict | list) for choice in value):
        raise MurkbenchError(f"each option must be text, not {value!r:.60}")
    if value not in (None, "") and not isinstance(value, list):
        raise MurkbenchError(f"`choices` must be a list, not {value!r:.60}")
    choices = [scalar_text(choice) for choice in value] if isinstance(value, list) else []
    while choices and not choices[-1]:
        choices.pop()
    if len(choices) == 1 or len(choices) > len(LETTERS) or "" in choices:
        raise MurkbenchError(f"expected 2 to 26 options, none blank, as a list or as `a | b`: {value!r:.80}")
    # Some of AQuA's options carry their letter twice.
    for _ in range(2):
        labels = [re.match(rf"\(?{letter}(?:\)|[.:] )\s*", c) for letter, c in zip(LETTERS, choices, strict=False)]
        if all(labels):
            choices = [choice[label.end() :] for choice, label in zip(choices, labels, strict=True) if label]
    return tuple(choices)


def read_answers(value: object, choices: tuple[str, ...]) -> tuple[str, ...]:
    """Every answer that counts as right. With options, their letters."""
    answers = tuple(filter(None, map(scalar_text, value if isinstance(value, list) else [value])))
    if choices and isinstance(value, int) and 0 <= value <= len(choices):
        raise MurkbenchError(
            f"the answer {value} could be an option's text, or its number from 0 or 1. Give its letter."
        )
    if not choices and any(_DECIMAL_COMMA.fullmatch(answer) for answer in answers):
        raise MurkbenchError(f"write the answer {answers[0]} with a decimal point, or as `a or b` if it is two")
    return tuple(_letter(answer, choices) for answer in answers) if choices else answers


def _letter(answer: str, choices: tuple[str, ...]) -> str:
    letters = LETTERS[: len(choices)]
    label = answer.strip("(). ").upper()
    if len(label) == 1 and label in letters:
        return label
    by_text = [
        letter for letter, choice in zip(letters, choices, strict=True) if choice.casefold() == answer.casefold()
    ]
    if not by_text:
        raise MurkbenchError(
            f"the answer {answer!r:.40} is neither a letter from A to {letters[-1]} nor an option's text"
        )
    return by_text[0]


def _nested(value: object) -> Any:
    """A CSV cell holds a table or a chart as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) and value.strip() else value
    except ValueError:
        raise MurkbenchError(f"expected JSON, not {value!r:.60}") from None


def _table(value: object) -> tuple[tuple[str, ...], ...]:
    rows = _nested(value) or []
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows)):
        raise MurkbenchError("`table` must be a list of rows, each a list of cells")
    return tuple(tuple(map(scalar_text, row)) for row in rows)


def _onestop_items(articles: list[Any]) -> list[Item]:
    try:
        return list(_onestop_questions(articles))
    except (LookupError, TypeError) as error:
        raise MurkbenchError(f"it has a `data` list, as OneStopQA does, but not that set's shape ({error!r})") from None


def _onestop_questions(articles: list[Any]) -> Iterator[Item]:
    """At the advanced reading level. The file puts the right option first, so the options are shuffled."""
    for a, article in enumerate(articles, 1):
        for p, paragraph in enumerate(article["paragraphs"], 1):
            for q, entry in enumerate(paragraph["qas"], 1):
                order = sorted(
                    range(len(entry["answers"])), key=lambda n: key_of(entry["question"], entry["answers"][n])
                )
                choices = tuple(entry["answers"][n] for n in order)
                exercise = Exercise(entry["question"], paragraph["Adv"]["context"], choices, latex=False)
                yield with_exercise(Item(f"onestop-{a}-{p}-{q}", "", answers=(LETTERS[order.index(0)],)), exercise)
