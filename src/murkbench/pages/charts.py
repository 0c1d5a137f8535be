"""Bar and line charts, drawn by Typst in the page's own font."""

import math

from murkbench.pages.exercise import Chart
from murkbench.pages.pieces import Piece, literal

_MOST_TICKS = 10
# In ems.
_HEIGHT, _LEFT, _TOP = 13, 3, 0.6


def draw_chart(chart: Chart) -> Piece:
    """Its text is the title, the scale from the top down, then the labels."""
    step = _tick_step(max(chart.values))
    ticks = [index * step for index in range(math.floor(max(chart.values) / step) + 1, -1, -1)]
    slot = max(4, 0.55 * max(map(len, chart.labels)) + 0.6)
    width = slot * len(chart.labels)

    def level(value: float) -> float:
        return _TOP + _HEIGHT * (1 - value / ticks[0])

    def place(x: float, y: float, content: str) -> str:
        return f"place(dx: {x:.3f}em, dy: {y:.3f}em, {content})"

    marks = []
    for tick in ticks:
        marks.append(place(_LEFT, level(tick), f"line(length: {width:.3f}em, stroke: 0.4pt + luma(150))"))
        marks.append(
            place(0, level(tick) - 0.35, f"box(width: {_LEFT - 0.4}em, align(right)[{literal(f'{tick:g}').source}])")
        )
    points = [(_LEFT + slot * (index + 0.5), level(value)) for index, value in enumerate(chart.values)]
    for (x, y), label in zip(points, chart.labels, strict=True):
        marks.append(
            place(x - slot / 2, level(0) + 0.5, f"box(width: {slot:.3f}em, align(center)[{literal(label).source}])")
        )
        if chart.kind == "bar":
            marks.append(
                place(x - 1, y, f"rect(width: 2em, height: {level(0) - y:.3f}em, fill: luma(130), stroke: 0.6pt)")
            )
        else:
            marks.append(place(x - 0.25, y - 0.25, "circle(radius: 0.25em, fill: black)"))
    for (x, y), (next_x, next_y) in zip(points, points[1:] if chart.kind == "line" else [], strict=False):
        marks.append(place(x, y, f"line(end: ({next_x - x:.3f}em, {next_y - y:.3f}em))"))
    marks.append(
        place(_LEFT, _TOP, f"rect(width: {width:.3f}em, height: {_HEIGHT}em, stroke: (left: 0.8pt, bottom: 0.8pt))")
    )
    body = f"{{ set align(left + top); {'; '.join(marks)} }}"
    plot = f"box(width: {_LEFT + width:.3f}em, height: {level(0) + 1.6:.3f}em, {body})"
    text = "\n".join([chart.title, *(f"{tick:g}" for tick in ticks), " ".join(chart.labels)])
    return Piece(f"#fitted(stack(spacing: 0.6em, strong[{literal(chart.title).source}], {plot}));", f"\n{text}\n")


def _tick_step(highest: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10((highest or 1) / _MOST_TICKS))
    return next(factor * magnitude for factor in (1, 2, 5, 10, 20) if highest / (factor * magnitude) < _MOST_TICKS)
