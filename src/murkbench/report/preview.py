"""A contact sheet of one image: a row per noise, a column per level."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont

from murkbench.images import Pixels, fitted_size
from murkbench.noises.conditions import Condition
from murkbench.threads import available_cores, map_ahead

_GAP = 4
_LABEL_HEIGHT = 16
_TILES_ACROSS = 10


def draw_preview(image: Pixels, noises: Mapping[str, Sequence[Condition]], tile: int) -> Image.Image:
    """Each image is degraded at its full size and then shrunk, as a model's processor would shrink it."""
    width, height = fitted_size(image.shape[1], image.shape[0], tile)
    step_x, step_y = max(width, 150) + _GAP, height + _LABEL_HEIGHT + _GAP
    levels = max(map(len, noises.values()))
    # A long list of noises folds into blocks side by side.
    blocks = max(1, _TILES_ACROSS // levels) if len(noises) > 8 else 1
    lines = -(-len(noises) // blocks)
    block_width = levels * step_x + 3 * _GAP
    sheet = Image.new("RGB", (blocks * block_width, (lines + 1) * step_y), "white")
    places = [(Condition(), _GAP, 0)] + [
        (condition, _GAP + index // lines * block_width + column * step_x, (1 + index % lines) * step_y)
        for index, conditions in enumerate(noises.values())
        for column, condition in enumerate(conditions)
    ]

    def thumbnail(condition: Condition) -> Image.Image:
        return Image.fromarray(condition.apply(image)).resize((width, height), Image.Resampling.BICUBIC)

    tiles = map_ahead(thumbnail, (condition for condition, _, _ in places), available_cores())
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for (condition, left, top), picture in zip(places, tiles, strict=True):
        sheet.paste(picture, (left, top + _LABEL_HEIGHT))
        label = f"{condition.noise} {condition.level}" if condition.steps else condition.noise
        pen.text((left, top + 1), label, fill="black", font=font)
    return sheet
