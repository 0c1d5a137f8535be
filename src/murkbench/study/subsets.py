"""Which columns of a dataset's items group them: for resampling, and for breakdowns."""

from murkbench.datasets.items import Item
from murkbench.errors import MurkbenchError, located, unknown
from murkbench.noises.conditions import NONE

_MOST_VALUES_UNASKED = 12
_MOST_VALUES = 200
# Columns of the published formats that say nothing of an image's content.
_NO_BREAKDOWN = {"passage", "license", "height", "width"}


def cluster_column(written: str | None, items: list[Item]) -> str | None:
    columns = _columns(items)
    if written is None:
        return "passage" if "passage" in columns else None
    if written not in (NONE, *columns):
        raise unknown("column for `resample_by`", written, [*columns, NONE])
    return None if written == NONE else written


def breakdown_columns(written: list[str] | None, items: list[Item]) -> list[str]:
    columns = _columns(items)
    if written is None:
        most = min(_MOST_VALUES_UNASKED, len(items) // 2)
        return [name for name, count in columns.items() if 1 < count <= most and name not in _NO_BREAKDOWN]
    with located("breakdowns"):
        for name in written:
            if name not in columns:
                raise unknown("column", name, columns)
            if columns[name] > _MOST_VALUES:
                raise MurkbenchError(f"{name} has {columns[name]:,} values, and the limit is {_MOST_VALUES}")
    return list(dict.fromkeys(written))


def _columns(items: list[Item]) -> dict[str, int]:
    """Each column's number of different values. Having none is a value too."""
    names = sorted(
        {name for item in items for name, value in item.metadata.items() if not isinstance(value, list | dict)}
    )
    return {name: len({item.column(name) for item in items}) for name in names}
