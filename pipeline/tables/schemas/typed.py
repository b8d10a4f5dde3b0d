"""A view of a table in which each column has the plain type of its kind, for checks to work on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..cells import Kind, conform


def typed(table: pd.DataFrame, kinds: Mapping[Any, Kind]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The view, and the failures of the cells that do not fit their kind, which are gaps in it."""
    conformed, unfit = conform(table[list(kinds)], kinds)
    columns = {
        name: _plain(conformed[name], kinds[name]) if name in kinds else table[name] for name in table.columns
    }
    return pd.DataFrame(columns, index=table.index, copy=False), unfit


def ranked(values: pd.Series, ranks: pd.Index) -> pd.Categorical:
    """Values that compare in their categories' order. Unknown ones are kept, to fail as such."""
    return pd.Categorical(values, ranks.union(pd.Index(values.dropna().unique()), sort=False), ordered=True)


def in_zone(moments: "pd.Series[pd.Timestamp]", zone: Any) -> pd.Series:
    """Where only one of the column and its schema has a time zone, the clock's reading counts."""
    if zone is not None and moments.dt.tz is not None:
        return moments.dt.tz_convert(zone)
    return moments.dt.tz_localize(zone, ambiguous=np.zeros(len(moments), bool), nonexistent="shift_forward")


def _plain(values: pd.Series, kind: Kind) -> pd.Series:
    if kind == "text":
        return values.astype("str")
    dtype: Any = values.dtype
    if kind == "boolean":
        return values if dtype.kind == "b" else values.astype(object).astype("boolean")
    if kind == "date":
        plain = pd.api.types.is_datetime64_dtype(dtype) or isinstance(dtype, pd.DatetimeTZDtype)
        if plain:
            return values
        moments = values.astype(object)
        return pd.to_datetime(moments, utc=any(getattr(moment, "tzinfo", None) for moment in moments))
    if dtype.kind in "iu" and dtype.itemsize < 8:  # or arithmetic in a check wraps around
        return values.astype("Int64" if values.hasnans else "int64")
    return values if dtype.kind in "iuf" else pd.to_numeric(values.astype(object))
