"""The formats that OCR models wrap a page's text in: layout tokens, JSON with boxes, and front matter."""

import json
import re
from collections.abc import Iterator

# DeepSeek-OCR names a block's type where, asked for lines, it gives their text.
_BLOCK_TYPE = (
    "(?:sub_)?title|text|paragraph|image|figure|table|equation|formula|list|code|header|footer|page_number|footnote"
    "|(?:image|figure|table)_(?:caption|footnote|title)"
)
_COORDINATES = r"[\d\s.,()\[\]]{4,2000}"
_PLACES = re.compile(
    rf"""<\|ref\|>(?:{_BLOCK_TYPE})<\|/ref\|>(?=<\|det\|>{_COORDINATES}<\|/det\|>(?!\s*(?:<\|ref\|>|$)))
      | <\|ref\|>(?:image|figure)<\|/ref\|>
      | <\|det\|>{_COORDINATES}<\|/det\|>                           # DeepSeek-OCR
      | <\|(?:box|quad)_start\|>{_COORDINATES}<\|(?:box|quad)_end\|>  # Qwen2-VL
      | <(?:box|quad|bbox)>{_COORDINATES}</(?:box|quad|bbox)>       # Qwen-VL, InternVL
      | <loc_?\d{{1,4}}/?> | <\|LOC_\w{{1,5}}\|> | <[xy]_[\d.]{{1,8}}> | <class_[\w-]{{1,30}}>
      | <img>[^<>]{{0,1000}}</img>                                  # Nanonets-OCR describes a picture here
    """,
    re.VERBOSE,
)
# DocTags, the cells of its tables, and the tags that Nanonets-OCR and chat models put around text.
_TAG = re.compile(
    r"""</?(?:doctag|otsl|[efluxs]cel|nl|[cr]hed|srow|text|title|paragraph|caption|footnote|formula|picture|chart
        |section_header_level_\d|(?:un)?ordered_list|list_item|page_(?:header|footer|break|number)|handwritten_text
        |checkbox_(?:un)?selected|key_value_region|watermark|signature|logo|ref|transcript(?:ion)?
        |(?:ocr|extracted|transcribed)(?:_text|_result)?|output|result)>""",
    re.VERBOSE,
)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:[a-z_]{1,40}:[^\n]{0,200}\n){1,20}---[ \t]*(?:\n|$)")
_FENCED = re.compile(r"```[\w-]*\s(.*?)(?:```)?", re.DOTALL)
# By rank: an object's text is under the first of these that it has.
_TEXT_KEYS = (
    "natural_text text_content text transcription transcript transcribed_text extracted_text ocr_text markdown "
    "content block_content rec_texts caption lines words ocr <ocr> answer result output description label"
).split()
_BOX_KEYS = {"bbox", "bbox_2d", "box", "box_2d"}
_TEXT_PAIR = re.compile(rf'"(?:{"|".join(_TEXT_KEYS[:12])})"\s*:\s*"((?:[^"\\]|\\.)*)')


def without_layout_tokens(text: str) -> str:
    """The text without the tokens that say where each block is, and of what type."""
    return _TAG.sub(" ", _PLACES.sub(" ", text)) if "<" in text else text


def without_front_matter(text: str) -> str:
    """The text without the YAML header in which olmOCR describes the page."""
    header = _FRONT_MATTER.match(text)
    return text[header.end() :] if header else text


def without_json(text: str) -> str:
    """The texts in a reply that is JSON, in order. Any other reply, and JSON with no known key, is left as it is."""
    fenced = _FENCED.fullmatch(text.strip())
    body = (fenced[1] if fenced else text).strip()
    if not re.match(r'\[?\s*\{\s*"', body):
        return text
    try:
        texts = list(_texts(json.loads(body, strict=False)))
    except (ValueError, RecursionError):
        # Cut off at the token limit, or one object a line.
        texts = [_unescaped(string) for string in _TEXT_PAIR.findall(body)]
    return "\n".join(texts).encode(errors="replace").decode() if texts else text


def _texts(value: object, wanted: bool = False) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _texts(each, wanted)
    elif isinstance(value, dict):
        fields = {key.lower(): each for key, each in value.items()}
        key = next((key for key in _TEXT_KEYS if key in fields), None)
        if key:
            yield from _texts(fields[key], wanted=True)
        elif _BOX_KEYS & set(fields):
            yield ""
        else:
            yield from _texts(list(fields.values()))
    elif wanted:
        yield "" if value is None else str(value)


def _unescaped(string: str) -> str:
    try:
        return str(json.loads(f'"{string}"', strict=False))
    except ValueError:
        return string
