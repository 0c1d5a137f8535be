"""Small pictures of degraded images, for the report and the figure of levels."""

import base64
import io

import cv2
import numpy as np
from PIL import Image

from murkbench.images import Pixels, fitted_size

_SIDE = 256
_LARGE_SIDE = 1500
_DETAIL_HEIGHT, _DETAIL_SCALE = 88, 2


def thumbnail(degraded: Pixels, original: Pixels) -> str:
    """A JPEG in base64. Shrinking hides a large image's noise, so a strip of detail goes under it."""
    height, width = degraded.shape[:2]
    picture = cv2.resize(degraded, fitted_size(width, height, _SIDE), interpolation=cv2.INTER_AREA)
    window = _DETAIL_SCALE * picture.shape[1], _DETAIL_SCALE * _DETAIL_HEIGHT
    if max(width, height) > _LARGE_SIDE and degraded.shape == original.shape and height > 2 * window[1]:
        left, top = _busiest(original, *window)
        crop = degraded[top : top + window[1], left : left + window[0]]
        detail = cv2.resize(crop, (picture.shape[1], _DETAIL_HEIGHT), interpolation=cv2.INTER_AREA)
        picture = np.vstack([picture, np.full((2, *picture.shape[1:]), 128, np.uint8), detail])
    data = io.BytesIO()
    Image.fromarray(picture).save(data, "JPEG", quality=80)
    return base64.b64encode(data.getvalue()).decode()


def _busiest(image: Pixels, width: int, height: int) -> tuple[int, int]:
    """The top left corner of the window with the most edges."""
    edges = cv2.convertScaleAbs(cv2.Laplacian(np.ascontiguousarray(image[..., 1]), cv2.CV_16S))
    density = cv2.boxFilter(edges, cv2.CV_32S, (width, height), anchor=(0, 0), normalize=False)
    return cv2.minMaxLoc(density[: image.shape[0] - height + 1, : image.shape[1] - width + 1])[3]  # type: ignore[return-value]
