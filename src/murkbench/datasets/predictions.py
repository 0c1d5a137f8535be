"""Predictions made elsewhere, as JSON Lines, a JSON list or COCO results."""

from collections import Counter
from pathlib import Path

from murkbench.datasets.items import listing
from murkbench.datasets.text import Record, json_records, looks_like_json, parse_json_values, read_text, scalar_text
from murkbench.errors import MurkbenchError, located


def read_prediction_records(path: Path, notes: list[str]) -> list[tuple[str, str, Record]]:
    """Each line's id, its prediction, and the whole line."""
    text, lines = read_text(path, notes), []
    if not looks_like_json(text):
        raise MurkbenchError(
            'line 1: expected JSON Lines such as {"id": 1, "prediction": "…"}. '
            "CSV is not read, as it can't tell an empty response from a failed request."
        )
    for number, record in enumerate(json_records(parse_json_values(text)), 1):
        fields = record.fields
        # In COCO results, `id` would number the captions.
        is_coco = "prediction" not in fields and "image_id" in fields
        with located(record.place):
            prediction = fields.get("caption" if is_coco else "prediction")
            if prediction is None:
                raise MurkbenchError('it has no `prediction`. A failed request is not an answer; an empty one is "".')
            if (
                not isinstance(prediction, str | int | float)
                or isinstance(prediction, bool)
                or prediction != prediction
            ):
                raise MurkbenchError(f"`prediction` must be text, not {prediction!r:.60}")
        item_id = fields["image_id"] if is_coco else fields.get("id", fields.get("image_id", number))
        lines.append((scalar_text(item_id), str(prediction), record))
    if not lines:
        raise MurkbenchError("it holds no predictions")
    if repeated := [name for name, count in Counter(line[0] for line in lines).items() if count > 1]:
        raise MurkbenchError(f"these ids have more than one prediction: {listing(repeated)}")
    return lines
