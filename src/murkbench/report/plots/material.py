"""What a study is made of: an image at every level, and the lengths of its texts."""

import base64
import io
import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from murkbench.analysis.collected import CollectedDataset
from murkbench.noises.conditions import CLEAN
from murkbench.report.plots.style import GREY, WIDTH, looks, panels, wrapped
from murkbench.report.tidy import View

_MOST_ACROSS = 8
_HEADING = 0.13
_GAP = 0.02


def levels(dataset: CollectedDataset) -> Figure:
    """Each noise's strip starts with the clean image. Many short strips stand in two columns."""
    strips: dict[str, list[tuple[str, Image.Image]]] = {}
    for noise, level, image in dataset.sample:
        if image:
            strips.setdefault(noise, []).append((level, Image.open(io.BytesIO(base64.b64decode(image)))))
    clean = strips.pop(CLEAN)[0][1]
    strips = {noise: [(CLEAN, clean), *strip] for noise, strip in strips.items()} or {CLEAN: [(CLEAN, clean)]}
    across = min(_MOST_ACROSS, max(3, *map(len, strips.values())))
    columns = 2 if len(strips) > 6 and across <= 6 else 1
    step = (WIDTH - 3 * _GAP * (columns - 1)) / columns / across
    tall = min(2, clean.height / clean.width) * (step - _GAP)
    pitch = tall + 2 * _HEADING
    lines = [(noise, strip[at : at + across]) for noise, strip in strips.items() for at in range(0, len(strip), across)]
    height = math.ceil(len(lines) / columns) * pitch
    figure = Figure((WIDTH, height))
    for index, (noise, strip) in enumerate(lines):
        left, top = index % columns * (across * step + 3 * _GAP), height - index // columns * pitch - _HEADING
        figure.text((left + _GAP / 2) / WIDTH, (top + 0.03) / height, wrapped(noise, 60), weight="bold", fontsize=6)
        for place, (level, picture) in enumerate(strip):
            x, y = left + place * step + _GAP / 2, top - tall
            panel = figure.add_axes((x / WIDTH, y / height, (step - _GAP) / WIDTH, tall / height))
            panel.imshow(picture, interpolation="none")
            panel.set(xticks=[], yticks=[])
            panel.spines[:].set(visible=True, linewidth=0.25, color=GREY)
            label = level if len(level) <= 22 * step else level.rpartition("_")[2][: int(22 * step)]
            figure.text((x + (step - _GAP) / 2) / WIDTH, (y - 0.09) / height, label, ha="center", fontsize=5.5)
    return figure


def lengths(view: View) -> Figure:
    look = looks(view.collected.model_names)
    (name, references), *responses = view.block.lengths
    key = {f"{name} ": {"color": "#cccccc", "linewidth": 5}} | {model: look[model] for model, _ in responses}
    figure, (panel,) = panels(1, 1, 1.6, key)
    shares = [np.array(counts) / sum(counts) for counts in (references, *(counts for _, counts in responses))]
    longest = max(int(np.searchsorted(each.cumsum(), 0.99)) for each in shares)
    panel.bar(range(len(references)), 100 * shares[0], width=1, color="#cccccc")
    for (model, _), own in zip(responses, shares[1:], strict=True):
        panel.plot(100 * np.append(own, 0), markevery=[int(own.argmax())], **look[model])
    panel.set(xlim=(-0.5, longest + 2), ylim=(0, None), xlabel="words", ylabel="% of texts")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
