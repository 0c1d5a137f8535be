"""Versioned Parquet files: shards of lossless images, and tables of per-item statistics."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from murkbench.errors import MurkbenchError
from murkbench.store.files import FORMAT, atomic_path, check_format

_METADATA_KEY = b"murkbench"
# Memory is bounded by one row group, however large the images are.
_ROW_GROUP_BYTES = 16 * 2**20


@dataclass(frozen=True)
class StoredImage:
    id: str
    item: str
    pixels: str
    png: bytes


def write_images(path: Path, images: Iterable[StoredImage], metadata: Mapping[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    image_type = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    features = {"info": {"features": {"image": {"_type": "Image"}}}}
    schema = pa.schema(
        [("id", pa.string()), ("item", pa.string()), ("pixels", pa.string()), ("image", image_type)],
        metadata={**_encode(metadata), b"huggingface": json.dumps(features)},
    )
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with atomic_path(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        for group in _row_groups(images):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _row_groups(images: Iterable[StoredImage]) -> Iterator[list[dict[str, Any]]]:
    group, size = [], 0
    for image in images:
        picture = {"bytes": image.png, "path": f"{image.item}.png"}
        group.append({"id": image.id, "item": image.item, "pixels": image.pixels, "image": picture})
        size += len(image.png)
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def read_images(path: Path) -> Iterator[StoredImage]:
    with _open(path) as file:
        _decode(path, file.schema_arrow)
        for index in range(file.num_row_groups):
            for row in file.read_row_group(index, use_threads=False).to_pylist():
                yield StoredImage(row["id"], row["item"], row["pixels"], row["image"]["bytes"])


def write_columns(path: Path, columns: Mapping[str, Sequence[Any]], metadata: Mapping[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with atomic_path(path) as partial:
        pq.write_table(pa.table(dict(columns), metadata=_encode(metadata)), partial)


def read_columns(path: Path, names: Sequence[str] | None = None) -> dict[str, list[Any]]:
    """Those of the named columns that the file has, or all."""
    with _open(path) as file:
        _decode(path, file.schema_arrow)
        columns: dict[str, list[Any]] = file.read(names, use_threads=False).to_pydict()
    return columns


def read_numbers(path: Path, columns: Sequence[str]) -> tuple[list[str], NDArray[np.float64]]:
    """The ids, and a line of statistics for each."""
    with _open(path) as file:
        _decode(path, file.schema_arrow)
        table = file.read(use_threads=False)
    return table["id"].to_pylist(), np.column_stack([table[name].to_numpy() for name in columns])


def read_metadata(path: Path) -> dict[str, Any]:
    with _open(path) as file:
        return _decode(path, file.schema_arrow)


def _open(path: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(path)
    except pa.ArrowInvalid:
        raise MurkbenchError(f"{path} is damaged. Delete it and run again; that costs no request.") from None


def _encode(metadata: Mapping[str, Any]) -> dict[bytes, str]:
    return {_METADATA_KEY: json.dumps({"format": FORMAT, **metadata})}


def _decode(path: Path, schema: Any) -> dict[str, Any]:
    metadata: dict[str, Any] = json.loads((schema.metadata or {}).get(_METADATA_KEY, "{}"))
    check_format(path, metadata.pop("format", None))
    return metadata
