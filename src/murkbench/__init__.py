"""Measure how vision-language models hold up on degraded images."""

from murkbench.errors import MurkbenchError
from murkbench.images import load_image
from murkbench.noises import degrade

__version__ = "0.1.0"
__all__ = ["MurkbenchError", "degrade", "load_image"]
