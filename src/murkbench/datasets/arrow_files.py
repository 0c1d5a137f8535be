"""Parquet and Arrow files, whose rows may hold the images themselves, as Hugging Face datasets do."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from murkbench.datasets.columns import Columns
from murkbench.datasets.items import Embedded
from murkbench.datasets.text import Record, column_name, to_record
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.store.keys import digest_of
from murkbench.store.manifest import Manifest, visible_files

_BATCH_ROWS = 32
_SUFFIXES = (".parquet", ".arrow")


def is_arrow(path: Path) -> bool:
    if path.is_dir() or path.suffix == ".arrow":
        return True
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def data_files(path: Path, split: str | None) -> tuple[list[Path], bool]:
    """The files to read, and whether their names have already chosen the split."""
    if not path.is_dir():
        return [path], split is not None and _split_of(path, path.parent) == split
    # `datasets` leaves the results of its `map` beside the data.
    files = [f for f in visible_files(path) if f.suffix in _SUFFIXES and not f.name.startswith("cache-")]
    if not files:
        raise MurkbenchError("this folder holds no Parquet or Arrow files. Name the annotation file itself.")
    splits = sorted({name for file in files if (name := _split_of(file, path))})
    if split is None and len(splits) > 1:
        raise MurkbenchError(f"it holds the splits {', '.join(splits)}. Choose one with `split`.")
    if split is None or not splits:
        return files, False
    if split not in splits:
        raise unknown("split", split, splits)
    return [file for file in files if _split_of(file, path) == split], True


def _split_of(file: Path, root: Path) -> str | None:
    named = re.fullmatch(r"(\w+)-\d+-of-\d+.*|(train|val|validation|dev|test)", file.stem)
    if named and (name := named[1] or named[2]) != "data":
        return name
    return file.parent.name if file.parent != root and file.parent.name != "data" else None


def arrow_records(
    files: list[Path], chosen: Mapping[str, str], manifest: Manifest
) -> tuple[list[Record], dict[str, Embedded]]:
    """The rows, and for each embedded image's name, where it is."""
    records: list[Record] = []
    embedded: dict[str, Embedded] = {}
    digests: dict[str, str] = {}
    for file in files:
        with located(file.name):
            column = _image_column(file, chosen)
            images = _image_names(file, column, manifest) if column else None
            rows = _rows_without(file, column)
        for index, row in enumerate(rows):
            if images and column:
                name, digest = images[index]
                # Shards of a dataset can each have a "0.jpg"; the bytes say whether it is the same image.
                if digests.setdefault(name, digest) != digest:
                    name = f"{name}~{digest[:8]}"
                row[column] = name
                if digest:
                    embedded.setdefault(name, Embedded(str(file), column, index))
            records.append(to_record(f"{file.name} row {index + 1}", row))
    return records, embedded


def _rows_without(file: Path, column: str | None) -> list[dict[str, Any]]:
    with _batches(file, lambda name: name != column) as batches:
        return [row for batch in batches for row in batch.to_pylist()]


def _image_column(file: Path, chosen: Mapping[str, str]) -> str | None:
    """The column of image bytes, if that is what the image column holds."""
    import pyarrow as pa

    with _batches(file, lambda _: True) as batches:
        schema: Any = next((batch.schema for batch in batches), [])
    fields = {column_name(field.name): field for field in schema}
    field = fields.get(Columns(fields, chosen).find("image") or "")
    if field and (pa.types.is_struct(field.type) or field.type in (pa.binary(), pa.large_binary())):
        return str(field.name)
    return None


def embedded_images(file: Path, column: str) -> Iterator[tuple[str | None, bytes]]:
    """Each row's image as (path, bytes), a few rows in memory at a time."""
    with _batches(file, lambda name: name == column) as batches:
        for batch in batches:
            for value in batch.column(0).to_pylist():
                image = value if isinstance(value, dict) else {"bytes": value}
                yield image.get("path"), image.get("bytes") or b""


def _image_names(file: Path, column: str, manifest: Manifest) -> list[list[str]]:
    def name_all() -> list[list[str]]:
        digests = ((path, digest_of(data) if data else "") for path, data in embedded_images(file, column))
        return [[path or digest[:16], digest] for path, digest in digests]

    return manifest.recall(f"names of {column}", file, name_all)


@contextmanager
def _batches(file: Path, wanted: Callable[[str], bool]) -> Iterator[Iterator[Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if file.suffix == ".arrow":
            with pa.memory_map(str(file)) as source:
                stream = pa.ipc.open_stream(source)
                yield (batch.select(list(filter(wanted, stream.schema.names))) for batch in stream)
        else:
            with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as parquet:
                yield parquet.iter_batches(_BATCH_ROWS, columns=list(filter(wanted, parquet.schema_arrow.names)))
    except pa.ArrowException as error:
        raise MurkbenchError(f"it can't be read as Parquet or Arrow ({error})") from None
