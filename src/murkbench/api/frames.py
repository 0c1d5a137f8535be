"""Rows as pandas frames whose columns have declared types."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from murkbench.analysis.columns import NUMBERS, WHOLE_NUMBERS

if TYPE_CHECKING:
    from pandas import DataFrame


def typed_frame(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> "DataFrame":
    """Names stay text, so that the level "3" or a model "None" is not taken for a number or a gap."""
    import pandas as pd

    def column(name: str) -> Any:
        values = [row.get(name) for row in rows]
        if name not in NUMBERS | WHOLE_NUMBERS:
            return pd.Series([value or "" for value in values], dtype="str")
        numbers = pd.Series([None if value in (None, "") else float(value) for value in values], dtype="float64")
        if name in NUMBERS:
            return numbers
        return numbers.astype("Int64" if numbers.hasnans else "int64")

    return pd.DataFrame({name: column(name) for name in columns})
