"""Random fields and filters that several noises share."""

import functools
import math
from statistics import NormalDist

import cv2
import numpy as np

from murkbench.images import Pixels

DRAW_VALUES = 2**16
# Small enough to stay in the processor's cache, and to keep a large page's temporaries small.
_BAND_VALUES = 2**17


def uniform_draws(rng: np.random.Generator, shape: tuple[int, ...]) -> Pixels:
    """Uniform uint16 values. NumPy promises a stable stream for raw bits, but not for its distributions."""
    count = math.prod(shape)
    return rng.bit_generator.random_raw((count + 3) // 4).view(np.uint16)[:count].reshape(shape)


def uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low + (high - low) * int(uniform_draws(rng, (1,))[0]) / DRAW_VALUES


@functools.cache
def normal_quantiles() -> Pixels:
    """Indexed by uniform draws this gives normal ones, several times as fast as drawing them."""
    quantile = NormalDist().inv_cdf
    return np.array([quantile((index + 0.5) / DRAW_VALUES) for index in range(DRAW_VALUES)], np.float32)


def look_up(table: Pixels, indices: Pixels) -> Pixels:
    flat = indices.reshape(-1)
    values = np.empty(flat.shape, table.dtype)
    for start in range(0, flat.size, _BAND_VALUES):
        band = slice(start, start + _BAND_VALUES)
        np.take(table, flat[band], out=values[band], mode="wrap")
    return values.reshape(indices.shape)


def normal_field(rng: np.random.Generator, shape: tuple[int, ...], mean: float = 0, sigma: float = 1) -> Pixels:
    return look_up(normal_quantiles() * np.float32(sigma) + np.float32(mean), uniform_draws(rng, shape))


def to_bytes(values: Pixels) -> Pixels:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def as_rgb(plane: Pixels) -> Pixels:
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def smooth(image: Pixels, sigma: float, reach: float = 4) -> Pixels:
    """A Gaussian blur that extends the image by its edge."""
    if sigma == 0:
        return image.copy()
    # On bytes this is faster than `GaussianBlur`.
    kernel = cv2.getGaussianKernel(2 * int(reach * sigma + 0.5) + 1, sigma, cv2.CV_32F)
    return cv2.sepFilter2D(image, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)


def trail(image: Pixels, radius: int, sigma: float, degrees: float) -> Pixels:
    """ImageNet-C's motion: each pixel leaves a one-sided trail of 2 × radius pixels that fades as a Gaussian."""
    steps = np.arange(2 * radius + 1)
    weights = np.exp(-(steps**2) / (2 * sigma**2))
    angle = math.radians(degrees)
    columns, rows = (np.ceil(steps * along - 0.5).astype(int) for along in (math.cos(angle), math.sin(angle)))
    return weighted_shifts(image, rows, columns, weights / weights.sum())


def weighted_shifts(image: Pixels, rows: Pixels, columns: Pixels, weights: Pixels) -> Pixels:
    """The weighted sum of shifted copies. For a thin kernel this beats `filter2D`, which turns to the DFT."""
    height, width = image.shape[:2]
    margin = int(max(np.abs(rows).max(), np.abs(columns).max()))
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    taps = [(int(r) + margin, int(c) + margin, float(w)) for r, c, w in zip(rows, columns, weights, strict=True)]
    result = np.empty_like(image)
    band_rows = max(16, _BAND_VALUES // image[0].size)
    for top in range(0, height, band_rows):
        count = min(band_rows, height - top)
        source = padded[top : top + count + 2 * margin].astype(np.float32)
        total = np.zeros((count, *image.shape[1:]), np.float32)
        for row, column, weight in taps:
            cv2.scaleAdd(source[row : row + count, column : column + width], weight, total, total)
        result[top : top + count] = cv2.convertScaleAbs(total) if image.dtype == np.uint8 else total
    return result
