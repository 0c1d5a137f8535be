"""A folder of images, each with a text file: a caption, a transcript, or MME's lines of questions and answers."""

import re
from collections.abc import Mapping
from pathlib import Path

from murkbench.datasets.items import listing
from murkbench.datasets.text import IMAGE_FILE, Record, read_text
from murkbench.errors import MurkbenchError, located

# Some of MME's subtasks keep the two kinds of file in folders side by side.
_SIDE_FOLDERS = re.compile(r"(?<![^/])(?:images|questions_answers_YN)/(?=[^/]+$)")
_QUESTION_LINE = re.compile(r"(?P<question>[^\t]+)\t(?P<answer>yes|no)\s*", re.IGNORECASE)


def pair_records(files: Mapping[str, Path], notes: list[str]) -> list[Record]:
    """`files` are a folder's, by their names in it. Tesseract's `a.gt.txt` is always a transcript."""
    pairs = _pairs(list(files), notes)
    texts = {}
    for image, name in pairs.items():
        with located(name):
            texts[image] = read_text(files[name], notes).strip()
    lines = [(image, _QUESTION_LINE.fullmatch(line)) for image, text in texts.items() for line in text.split("\n")]
    if all(match for _, match in lines):
        return [
            Record(pairs[image], {"image": image, "category": _category(files[image]), **match.groupdict()})
            for image, match in lines
            if match
        ]
    column = "transcript" if any(name.endswith(".gt.txt") for name in pairs.values()) else "text"
    return [Record(pairs[image], {"image": image, column: text}) for image, text in texts.items()]


def _pairs(names: list[str], notes: list[str]) -> dict[str, str]:
    """Each image with its text file: `a.txt`, `a.gt.txt` or `a.png.txt`."""
    text_files = [name for name in names if name.endswith(".txt")]
    texts = {_SIDE_FOLDERS.sub("", name).removesuffix(".txt").removesuffix(".gt"): name for name in text_files}
    if len(texts) < len(text_files):
        raise MurkbenchError("an image has two text files, such as a.txt and a.gt.txt. Keep one kind.")
    images = {name: _SIDE_FOLDERS.sub("", name) for name in names if IMAGE_FILE.search(name)}
    found = {name: texts.get(own) or texts.get(own.rpartition(".")[0]) for name, own in images.items()}
    pairs = {image: text for image, text in found.items() if text}
    if not pairs:
        raise MurkbenchError(
            "this folder holds no Parquet or Arrow files, and no images with a .txt file each. "
            "Name the annotation file itself."
        )
    if alone := sorted({*images, *text_files} - {*pairs, *pairs.values()}):
        notes.append(f"{len(alone):,} file(s) lack their image or text, and are left out: {listing(alone)}")
    return pairs


def _category(file: Path) -> str:
    return file.parents[1].name if file.parent.name == "images" else file.parent.name
