"""Procedural textures for fog and frost."""

import functools
import math

import cv2
import numpy as np
from numpy.random import Generator

from murkbench.images import Pixels
from murkbench.noises.fields import DRAW_VALUES, normal_field, smooth, to_bytes, uniform, uniform_draws

# Detail finer than this share of a cloud's range is under one grey level, and is interpolated.
_FAINTEST_DETAIL = 1 / 400
_PANE_SIDE = 768
_ICE_TINT = np.array([0.86, 1.0, 1.08], np.float32)


def cloud(height: int, width: int, smoothness: float, rng: Generator) -> Pixels:
    """The top left of a wrapping diamond-square fractal whose whole range is 0 to 1.

    Its side is the next power of two, and its roughness falls by `smoothness`² with each halving.
    """
    side = 1 << (max(height, width, 2) - 1).bit_length()
    grid, roughness = np.zeros((1, 1), np.float32), 1.0
    while len(grid) < side and roughness > _FAINTEST_DETAIL:
        grid = _subdivide(grid, roughness, rng)
        roughness /= smoothness**2
    grid = (grid - grid.min()) / max(float(np.ptp(grid)), 1e-9)
    step = len(grid) / side
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.array([[step, 0, 0], [0, step, 0]])
    return cv2.warpAffine(np.pad(grid, (0, 1), "wrap"), matrix, (width, height), flags=flags)


def _subdivide(corners: Pixels, roughness: float, rng: Generator) -> Pixels:
    jitter = (uniform_draws(rng, (3, *corners.shape)) * np.float32(2 / DRAW_VALUES) - 1) * np.float32(roughness)
    across = corners + np.roll(corners, -1, axis=1)
    down = corners + np.roll(corners, -1, axis=0)
    centres = (across + np.roll(across, -1, axis=0)) / 4 + jitter[0]
    finer = np.empty((2 * len(corners),) * 2, np.float32)
    finer[::2, ::2] = corners
    finer[1::2, 1::2] = centres
    finer[::2, 1::2] = (across + centres + np.roll(centres, 1, axis=0)) / 4 + jitter[1]
    finer[1::2, ::2] = (down + centres + np.roll(centres, 1, axis=1)) / 4 + jitter[2]
    return finer


def ice_crystals(height: int, width: int, rng: Generator) -> Pixels:
    """A seeded view, turned and shifted, of a frosted pane."""
    angle = uniform(rng, 0, 2 * math.pi)
    step = uniform(rng, 0.6, 1) * _PANE_SIDE / max(height, width, _PANE_SIDE)
    cos, sin = step * math.cos(angle), step * math.sin(angle)
    matrix = np.array([[cos, -sin, uniform(rng, 0, _PANE_SIDE)], [sin, cos, uniform(rng, 0, _PANE_SIDE)]])
    # A view can reach one and a half sides from its corner.
    matrix[:, 2] += np.where(matrix[:, :2] @ [width / 2, height / 2] < 0, _PANE_SIDE, 0)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(_frosted_pane(), matrix, (width, height), flags=flags, borderMode=cv2.BORDER_WRAP)


@functools.cache
def _frosted_pane() -> Pixels:
    """Feathers of ice over an uneven rime, on a square that wraps round."""
    rng = np.random.Generator(np.random.PCG64(0))
    canvas = np.zeros((3 * _PANE_SIDE, 3 * _PANE_SIDE), np.uint8)
    for _ in range(150):
        start = complex(uniform(rng, 1, 2), uniform(rng, 1, 2)) * _PANE_SIDE
        _feather(canvas, start, uniform(rng, 0, 2 * math.pi), uniform(rng, 40, 190), 2, rng)
    feathers = canvas.reshape(3, _PANE_SIDE, 3, _PANE_SIDE).max(axis=(0, 2)).astype(np.float32)
    glow = smooth(np.pad(feathers, 24, "wrap"), 6)[24:-24, 24:-24]
    rime = smooth(normal_field(rng, feathers.shape, 0, 28), 0.8)
    pane = 75 + 70 * cloud(_PANE_SIDE, _PANE_SIDE, 1.4, rng) + 0.4 * feathers + 0.5 * glow + rime
    return to_bytes(pane[..., None] * _ICE_TINT)


def _feather(canvas: Pixels, start: complex, angle: float, length: float, depth: int, rng: Generator) -> None:
    span = length * complex(math.cos(angle), math.sin(angle))
    ends = [(round(point.real), round(point.imag)) for point in (start, start + span)]
    cv2.line(canvas, ends[0], ends[1], (uniform(rng, 110, 255),), 1 + depth // 2, cv2.LINE_AA)
    branches = int(length / 9) if depth else 0
    for index in range(branches):
        along, side = (index + 0.5) / branches, 1 if index % 2 else -1
        reach = length * (1 - along) * uniform(rng, 0.2, 0.5)
        _feather(canvas, start + along * span, angle + side * uniform(rng, 0.6, 1.05), reach, depth - 1, rng)
