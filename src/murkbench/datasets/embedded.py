"""Images that are inside a table: bytes in Parquet or Arrow, or base64 in any format."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path

from murkbench.datasets.arrow_files import column_cells, is_arrow
from murkbench.datasets.text import read_table_text
from murkbench.errors import MurkbenchError

# How JPEG, PNG, GIF, WebP, BMP, TIFF and PDF begin in base64.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?:/9j/|iVBOR|R0lGOD|UklGR|Qk[0-3]|SUkq|TU0A|JVBER)[A-Za-z0-9+/]{60,}")
_BASE64_CELL = re.compile(rf"""[\[\s'"]*(?:data:[\w/+.-]+;base64,)?{_BASE64.pattern}""")


def cell_images(cell: object) -> list[tuple[str | None, bytes]]:
    """The images in one cell, each with its name if it has one. Hugging Face's `{bytes, path}` may lack the bytes."""
    if isinstance(cell, bytes):
        return [(None, cell)]
    if isinstance(cell, dict) and "bytes" in cell:
        data = b"".join(data for _, data in cell_images(cell["bytes"]))
        return [(cell.get("path"), data)] if data or cell.get("path") else []
    if isinstance(cell, list):
        return [image for each in cell for image in cell_images(each)]
    if isinstance(cell, str) and _BASE64_CELL.match(cell):
        return [(None, data) for data in _base64_images(cell)]
    return []


def embedded_images(file: Path, column: str) -> Iterator[bytes]:
    """Every image of a column, a few in memory at a time. A text file gives those of all its columns."""
    if is_arrow(file):
        yield from (data for cell in column_cells(file, column) for _, data in cell_images(cell) if data)
    else:
        # JSON may write a slash with a backslash before it.
        yield from _base64_images(read_table_text(file, []).replace("\\/", "/"))


def _base64_images(text: str) -> Iterator[bytes]:
    for match in _BASE64.finditer(text):
        try:
            yield base64.b64decode(match[0] + "==")
        except ValueError:
            raise MurkbenchError(f"the base64 image that begins {match[0][:20]} is cut short") from None
