"""Give each column the plain dtype of its kind, so that checks behave alike on any input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...io.conform import conform
from ...io.kinds import TEXT, Kind


def with_plain_types(table: pd.DataFrame, kinds: Mapping[Any, Kind]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the converted table, and the failures of the cells that do not fit and are now missing."""
    conformed, unfit = conform(table[list(kinds)], kinds)
    columns = {
        name: _plain(conformed[name], kinds[name]) if name in kinds else table[name] for name in table.columns
    }
    return pd.DataFrame(columns, index=table.index, copy=False), unfit


def as_ordered(values: pd.Series, ranks: pd.Index) -> pd.Categorical:
    """Make values compare in the order of `ranks`. Unknown values are kept, so that a check can fail them."""
    return pd.Categorical(values, ranks.union(pd.Index(values.dropna().unique()), sort=False), ordered=True)


def in_zone(moments: "pd.Series[pd.Timestamp]", zone: Any) -> pd.Series:
    """Convert times to a schema's time zone. If only one side has a zone, the clock time is kept."""
    if zone is not None and moments.dt.tz is not None:
        return moments.dt.tz_convert(zone)
    return moments.dt.tz_localize(zone, ambiguous=np.zeros(len(moments), bool), nonexistent="shift_forward")


def _plain(values: pd.Series, kind: Kind) -> pd.Series:
    if kind == "text":
        return values.astype(TEXT)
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
