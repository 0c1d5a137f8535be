"""Which column of a user's table holds what."""

import re
from collections.abc import Collection, Mapping

from murkbench.datasets.text import column_name
from murkbench.errors import MurkbenchError, unknown

# Each role's names in tiers: a later tier counts only if no name of an earlier one is there.
_NAMES: dict[str, list[list[str]]] = {
    "image": [
        ["image"],
        ["image_path", "image_file", "image_name", "image_file_name", "image_filename", "img", "photo"],
        ["file_name", "filename", "file", "path"],
        ["image_id"],
    ],
    "id": [["image_id", "img_id", "cocoid"], ["id"]],
    "references": [
        ["references", "reference", "captions", "caption", "annotations_captions"],
        ["comment", "sentences", "sentence", "description", "text"],
        ["answer"],
    ],
    "split": [["split"]],
    "question": [["question"], ["problem", "query"]],
    "passage": [["passage"], ["context", "article", "paragraph", "story"]],
    "choices": [["choices", "options"]],
    "answer": [["answer", "answers"], ["correct", "correct_answer", "answer_key", "label"]],
    "text": [["text"], ["reference", "transcript", "transcription", "ground_truth"]],
}
_NUMBERED_CAPTION = re.compile(r"(caption|reference|ref|sentence)_?\d+")


class Columns:
    """Finds columns by their usual names, unless `chosen` (the config's `columns`) names them."""

    def __init__(self, names: Collection[str], chosen: Mapping[str, str]) -> None:
        self._names = names
        self._chosen = {role: column_name(name) for role, name in chosen.items()}
        for role in chosen:
            if role not in _NAMES:
                raise unknown("key of `columns`", role, _NAMES)

    def has(self, role: str) -> bool:
        return bool(self._candidates(role))

    def find(self, role: str) -> str | None:
        if role in self._chosen and self._chosen[role] not in self._names:
            raise unknown("column", self._chosen[role], self._names)
        candidates = self._candidates(role)
        if len(candidates) > 1:
            raise MurkbenchError(
                f"the {role} could be in {' or '.join(map(repr, candidates))}. "
                f"Choose with `columns: {{{role}: {candidates[0]}}}`."
            )
        return candidates[0] if candidates else None

    def captions(self) -> list[str]:
        """One column, or several numbered ones."""
        if "references" in self._chosen or not (numbered := self._numbered()):
            return [found] if (found := self.find("references")) else []
        return [name for name in self._names if name in _NAMES["references"][0]] + numbered

    def has_captions(self) -> bool:
        return self.has("references") or bool(self._numbered())

    def _numbered(self) -> list[str]:
        return [name for name in self._names if _NUMBERED_CAPTION.fullmatch(name)]

    def _candidates(self, role: str) -> list[str]:
        tiers = [[self._chosen[role]]] if role in self._chosen else _NAMES[role]
        return next((found for tier in tiers if (found := [n for n in tier if n in self._names])), [])
