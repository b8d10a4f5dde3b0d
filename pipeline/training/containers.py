"""X and y into one table, and balanced rows back into the containers that they came in."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from ..arrays import Codes, Positions
from ..errors import DataError
from ..steps.validate import Validated
from ..tables.roles import NUMBERS


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def _is_pandas(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | pd.Series)


def _wrapped(X: Any) -> Any:
    """A Polars or Arrow frame or series as narwhals sees it; None for anything else."""
    found = None if _is_pandas(X) else nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(found, nw.LazyFrame):
        raise DataError("A lazy frame has no rows yet. Call collect() on it first.")
    return found if isinstance(found, nw.DataFrame | nw.Series) else None


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or isinstance(_wrapped(X), nw.DataFrame)


def as_pandas(X: Any) -> Any:
    """A DataFrame or a Series, which shares an array's memory."""
    if _is_pandas(X):
        return X
    if (wrapped := _wrapped(X)) is not None:
        return wrapped.to_pandas()
    if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(X)
    if np.ma.is_masked(X):
        raise DataError("A masked array hides values. Turn them into gaps with filled(np.nan).")
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim not in (1, 2):
        raise DataError(f"X needs rows and columns and y one column, but one has the shape {array.shape}.")
    kind = pd.Series if array.ndim == 1 else pd.DataFrame
    return kind(array, dtype=object if array.dtype == object else None, copy=False)


def target_of(X: Any, y: Any) -> "pd.Series[Any]":
    """y as a column that pairs with X's rows."""
    if y is None:
        raise DataError("Balancing needs y, the class of each row.")
    target = as_pandas(y)
    if target.ndim == 2 and target.shape[1] != 1:
        raise DataError(f"y has {target.shape[1]} columns, and needs one: the class of each row.")
    rows = len(X) if isinstance(X, list | tuple) else X.shape[0] if hasattr(X, "shape") else len(as_pandas(X))
    if rows != len(target):
        raise DataError(f"X has {rows:,} rows and y has {len(target):,}. Give each row one class.")
    refuse_misaligned(X, y, "y")
    column: pd.Series[Any] = target if target.ndim == 1 else target.iloc[:, 0]
    return column.reset_index(drop=True)


def refuse_misaligned(X: Any, other: Any, name: str) -> None:
    if _is_pandas(X) and _is_pandas(other) and not X.index.equals(other.index):
        raise DataError(
            f"X and {name} have different indexes, so their rows may not pair up. "
            f"Use {name}.loc[X.index] to pair them by index, or {name}.to_numpy() by position."
        )


def joined(X: Any, target: "pd.Series[Any]") -> pd.DataFrame:
    """X's columns, not copied, and then the target under a name of its own."""
    frame = as_pandas(X)
    if frame.ndim != 2:
        raise DataError(
            "X needs rows of equal length. Give a single feature as one column: X.reshape(-1, 1)."
        )
    name = "y"
    while name in set(frame.columns):
        name += "_"
    table: pd.DataFrame = frame.reset_index(drop=True)
    table.columns = pd.Index(list(frame.columns), dtype=object, tupleize_cols=False)
    return pd.concat([table, target.rename(name)], axis=1)


def take(X: Any, rows: Positions | Codes) -> Any:
    """Some rows of any container, in a new one of its kind."""
    if _is_pandas(X):
        return X.set_flags(allows_duplicate_labels=True).take(rows).reset_index(drop=True)
    if (wrapped := _wrapped(X)) is not None:
        return wrapped[rows].to_native()
    if is_sparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    return (X if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray) else np.asarray(X))[rows]


def drop(X: Any, names: Sequence[Any]) -> Any:
    """Without some columns, which an array names by position."""
    if not names:
        return X
    if isinstance(X, pd.DataFrame):
        return X.drop(columns=list(names))
    return _wrapped(X).drop(names).to_native() if is_frame(X) else np.delete(X, list(names), axis=1)


def spelling_rows(target: "pd.Series[Any]", classes: Sequence[Any], labels: Codes) -> Positions:
    """For each class, a row of y that names it: without outer spaces, if any does."""
    rows = [int((labels == label).argmax()) for label in range(len(classes))]
    for label, name in enumerate(classes):
        if isinstance(target[rows[label]], str) and target[rows[label]] != name and (target == name).any():
            rows[label] = int((target == name).argmax())
    return np.array(rows)


def like(X: Any, table: pd.DataFrame, data: Validated, real: int, sources: Callable[[], Positions]) -> Any:
    """The balanced table's features in X's kind of container. Its first `real` rows are real.

    A synthetic row gets its seed's ID: an estimator would refuse a gap there, or read the class from it.
    """
    table = table.iloc[:, :-1]
    if (wrapped := _wrapped(X)) is not None:
        return _like_wrapped(wrapped[sources()], table.iloc[real:], data, real)
    for name in data.named("id"):
        position = list(table.columns).index(name)
        table.isetitem(position, take(as_pandas(X).iloc[:, position], sources()))
    if isinstance(X, pd.DataFrame):
        return table.set_axis(X.columns, axis=1)
    if isinstance(X, list | tuple):
        return table.to_numpy(object).tolist()
    given = np.asarray(X)
    widened = given.dtype.kind in "iu" and data.named("numeric")
    array = table.to_numpy(np.float64 if widened else given.dtype)
    if np.may_share_memory(array, given):
        return array.copy()
    array.flags.writeable = True  # pandas locks its views, but this memory is the caller's alone
    return array


def _like_wrapped(seeded: Any, synthetic: pd.DataFrame, data: Validated, real: int) -> Any:
    """`seeded` has each row's source, so only the synthetic rows' numbers go through pandas' types."""
    import pyarrow as pa

    widened = [name for name in data.named("numeric") if seeded.schema[name].is_integer()]
    seeded = seeded.with_columns(nw.col(name).cast(nw.Float64) for name in widened)
    names = [name for name in data.named(*NUMBERS) if synthetic[name].count()]
    if not names:
        return seeded.to_native()
    arrow = pa.Table.from_pandas(synthetic[names], preserve_index=False)
    drawn, tail = nw.from_arrow(arrow, backend=seeded.implementation), seeded[real:]
    numbers = [drawn[n].cast(tail.schema[n]).zip_with(~drawn[n].is_null(), tail[n]) for n in names]
    return nw.concat([seeded[:real], tail.with_columns(numbers)]).to_native()
