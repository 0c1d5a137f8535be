"""Transcribing a page."""

import json
import re

from murkbench.datasets.items import Item
from murkbench.datasets.text import Record, scalar_text
from murkbench.errors import MurkbenchError
from murkbench.metrics.transcription import Cer, PageBleu, PageRougeL, Rouge1, Rouge2, Wer
from murkbench.tasks.base import Task, without_thinking

_ASSENT = re.compile(r"(?:sure(?: thing)?|certainly|of course|okay|ok|absolutely|no problem)[!.,]+\s*", re.IGNORECASE)
_WORK = r"(?:text|transcri\w+|exercise|contents?|wording|ocr|extracted)"
_SOURCE = r"(?:image|picture|photo|page|document|screenshot|scan)"
# An opening is chatter only if it speaks of the transcript or of the picture, since a page can begin
# "Here is a list of six boats:" too.
_OPENING = re.compile(
    rf"""[#* ]*(?:
        (?:here(?:['’]s|\ is|\ are)|below\ is|this\ is|the\ following\ is)\ (?:the|a|an|your|what)\b
            [^:.\n]{{0,60}}?\b(?:transcri\w+|extracted
              |{_WORK}\b[^:.\n]{{0,50}}\b(?:{_SOURCE}|requested|appears|written))[^:.\n]{{0,60}}[:.]
      | (?:here(?:['’]s|\ is)|below\ is)\ the\ (?:\w+\ ){{0,2}}{_WORK}[:.]
      | the\ (?:\w+\ )?{_WORK}\ (?:\w+\ )?(?:in|on|from|of)\ (?:the|this)\ (?:\w+\ )?{_SOURCE}
            \ (?:is|reads|says|states)(?:\ as\ follows)?:?
      | (?:the|this)\ {_SOURCE}
            \ (?:(?:reads|says|states)|(?:contains|shows|displays)\ (?:the\ following\ )?{_WORK})(?:\ as\ follows)?:
      | the\ (?:\w+\ )?text\ (?:reads|says|is)(?:\ as\ follows)?:
      | i(?:['’]ve|\ have|['’]ll|\ will|\ can)\ (?:transcribe|extract)[^:.\n]{{0,80}}[:.!]
      | (?:transcription|transcript|(?:transcribed|extracted|exercise)\ text|ocr\ (?:result|output))(?::|[*]*(?=\n))
    )[*]*\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_DESCRIPTION = re.compile(rf"(?:the|this) (?:is an? )?{_SOURCE} [^.\n]{{0,150}}\.\s+", re.IGNORECASE)
_CLOSING = re.compile(
    r"""[*_( ]*(?:
        (?:please\ )?let\ me\ know\ (?:if|whether)|(?:i\ )?hope\ (?:this|that)\ helps|is\ there\ anything\ else
      | (?:would|do)\ you\ (?:like|want|need)\ (?:me|help|any)|feel\ free\ to\ ask
      | if\ you(?:\ need|['’]d\ like)\ (?:any|me|more|help|further)
      | note:.{0,80}\b(?:image|transcri|blurr|legib)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def without_chatter(response: str) -> str:
    """Drops what a chat model says before and after a transcript. It never sees the reference."""
    text = without_thinking(response).strip()
    assent = _ASSENT.match(text)
    start = assent.end() if assent else 0
    description = _DESCRIPTION.match(text, start)
    opening = _OPENING.match(text, start) or (description and _OPENING.match(text, description.end()))
    if opening or (assent and "\n" in assent[0]):
        text = text[opening.end() if opening else start :]
    # A transcript that the model fenced off ends with its fence.
    if text.startswith("```") and text.count("```") == 2:
        text = text.rpartition("```")[0].partition("\n")[2] or text.strip("`")
    lines = text.splitlines()
    while lines and (not lines[-1].strip() or (len(lines) > 1 and _CLOSING.match(lines[-1]))):
        lines.pop()
    text = "\n".join(lines).strip()
    if wrapped := re.fullmatch(rf'\{{\s*"{_WORK}":\s*("(?:[^"\\\n]|\\["\\/nt]|\\u[0-9a-fA-F]{{4}})*")\s*\}}', text):
        return str(json.loads(wrapped[1], strict=False))
    quoted = opening and text[:1] in ('"', "“") and text[-1:] in ('"', "”") and not re.search('["“”]', text[1:-1])
    return text[1:-1] if quoted else text


def _read_item(item_id: str, record: Record) -> Item:
    reference = record.fields.get("reference")
    if isinstance(reference, list | dict) or not (text := scalar_text(reference)):
        raise MurkbenchError("it has no `reference` text, and an error rate needs one")
    return Item(item_id, "", text=text)


OCR = Task(
    name="ocr",
    prompts={
        "transcribe": "Transcribe the text in this image exactly as it is written. Reply with that text alone: "
        "do not paraphrase it, answer it or comment on it.",
        "read": "What is the text in this image?",
    },
    max_tokens=2048,
    cleanings={"default": without_chatter, "none": str},
    cleaning_version=1,
    cleaning_elsewhere="default",
    metrics=(Wer, Cer, PageBleu, Rouge1, Rouge2, PageRougeL),
    default_metrics=("wer", "cer", "bleu", "rouge_1", "rouge_2", "rouge_l"),
    lead_metrics=("wer", "cer"),
    truth=lambda item: item.text,
    truth_name="text",
    shown_truth=lambda item: [item.text or ""],
    read_item=_read_item,
    verbatim=True,
)
