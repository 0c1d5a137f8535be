"""Parquet and Arrow files, read a few rows at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from murkbench.datasets.text import column_name
from murkbench.errors import MurkbenchError

_IMAGE_ROWS, _PLAIN_ROWS = 32, 1024


def is_arrow(path: Path) -> bool:
    if path.suffix == ".arrow":
        return True
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def image_columns(file: Path) -> list[str]:
    """The columns whose type is that of an image, or of a list of them."""
    import pyarrow as pa

    def is_image(kind: Any) -> bool:
        if hasattr(kind, "value_type"):
            return is_image(kind.value_type)
        return kind in (pa.binary(), pa.large_binary()) or (pa.types.is_struct(kind) and "bytes" in kind.names)

    with _batches(file, lambda _: True, 1) as batches:
        schema: Any = next((batch.schema for batch in batches), [])
    return [field.name for field in schema if is_image(field.type)]


def rows_without(file: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    with _batches(file, lambda name: name not in columns, _PLAIN_ROWS) as batches:
        for batch in batches:
            yield from batch.to_pylist()


def column_cells(file: Path, column: str) -> Iterator[object]:
    with _batches(file, lambda name: column_name(name) == column_name(column), _IMAGE_ROWS) as batches:
        for batch in batches:
            yield from batch.column(0).to_pylist()


@contextmanager
def _batches(file: Path, wanted: Callable[[str], bool], rows: int) -> Iterator[Iterator[Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if file.suffix == ".arrow":
            with pa.memory_map(str(file)) as source:
                stream = pa.ipc.open_stream(source)
                yield (batch.select(list(filter(wanted, stream.schema.names))) for batch in stream)
        else:
            with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as parquet:
                yield parquet.iter_batches(rows, columns=list(filter(wanted, parquet.schema_arrow.names)))
    except pa.ArrowException as error:
        raise MurkbenchError(f"it can't be read as Parquet or Arrow ({error})") from None
