"""Take the frames of libraries other than pandas, and give Polars back to those who gave it."""

import os
import sys
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils.arrays import Positions
from .._utils.locations import Url
from ..errors import DataError
from .parquet import to_arrow, to_frame

Frame: TypeAlias = pd.DataFrame | Any  # pandas, or Polars if the input was
NOT_OTHER_FRAMES = (pd.DataFrame, pd.Series, np.ndarray, list, tuple, str, os.PathLike, Url, type(None))


def in_memory(table: Any) -> Any:
    """Run a lazy frame's query, or read an Arrow stream to its end. Anything else is returned as it is.

    Call it once, where a table comes in: a stream can be read only once, and a query may change its order.
    """
    if isinstance(table, NOT_OTHER_FRAMES):
        return table
    import narwhals as nw

    found = _from_native(table)
    if isinstance(found, nw.LazyFrame):
        return found.collect().to_native()
    if isinstance(found, nw.DataFrame | nw.Series) or not hasattr(table, "__arrow_c_stream__"):
        return table
    rows = pa.chunked_array(table)
    return pa.Table.from_struct_array(rows) if pa.types.is_struct(rows.type) else rows


def wrap(table: Any) -> Any:
    """Wrap a Polars or Arrow frame or series in narwhals, or return None."""
    if isinstance(table, NOT_OTHER_FRAMES):
        return None
    import narwhals as nw

    found = _from_native(table)
    if isinstance(found, nw.LazyFrame):
        raise DataError("A lazy frame has no rows yet. Call collect() on it first.")
    return found if isinstance(found, nw.DataFrame | nw.Series) else None


def _from_native(table: Any) -> Any:
    import narwhals as nw

    if type(table).__module__.startswith("dask"):  # which is used for tables that would not fit in memory
        raise DataError(
            "A Dask collection has no rows in memory. Call compute() on it first, or save it as Parquet and "
            "run `steelyard balance --engine dask`."
        )
    return nw.from_native(table, allow_series=True, pass_through=True)


def as_frame(table: Any) -> pd.DataFrame:
    """Any library's frame as a pandas one. Anything else is a DataError."""
    table = in_memory(table)
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(wrapped := wrap(table), "columns"):
        return to_frame(wrapped.to_arrow())  # to_pandas would round integers with missing values
    raise DataError(
        f"A table is a DataFrame or a path, not {type(table).__name__}. For arrays, use Balancer."
    )


def is_polars(table: Any) -> bool:
    """Whether this is a Polars DataFrame. Polars is not imported to find out."""
    return "polars" in sys.modules and isinstance(table, sys.modules["polars"].DataFrame)


def like_input(frame: pd.DataFrame, given: Any, rows: Positions | None = None) -> Frame:
    """Return `frame` as it is, or in Polars if the `given` table was, with the types that its columns had.

    `rows` says from which row of `given` each row came. Without it, a column that had both NaN and nulls,
    which pandas does not tell apart, gets only nulls.
    """
    if not is_polars(given):
        return frame
    result = to_polars(frame)
    shared = [name for name in result.columns if name in given.columns]
    return result.with_columns(_as_given(result[name], given[name], rows) for name in shared)


def to_polars(frame: pd.DataFrame) -> Any:
    """Convert a frame, without its index."""
    import polars as pl

    return pl.DataFrame(to_arrow(frame))


def _as_given(column: Any, given: Any, rows: Positions | None) -> Any:
    """A Polars column with what pandas could not hold: an Enum's type, and NaN beside null."""
    import polars as pl

    if isinstance(given.dtype, pl.Enum | pl.Categorical) and not column.dtype.is_numeric():
        levels = column.cast(pl.String).cast(given.dtype, strict=False)
        return levels if levels.null_count() == column.null_count() else column  # a test table may have more
    if not (column.dtype.is_float() and given.dtype.is_float() and given.is_nan().any()):
        return column
    as_nan = column.fill_null(float("nan"))
    if rows is None:
        return column if given.has_nulls() else as_nan
    return column.zip_with(given.is_null().gather(rows), as_nan)
