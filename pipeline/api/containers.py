"""Join X and y into one table, and put balanced rows back into the containers that they came in."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask, Positions, is_sparse, stack
from ..blocks.frames import side_by_side, to_memory
from ..errors import DataError
from ..io.open_table import as_input
from ..io.other_frames import wrap
from ..steps.run import Run
from ..validation.roles import NUMBERS
from ..validation.validated import Validated


def _is_pandas(X: Any) -> bool:
    return isinstance(X, pd.DataFrame | pd.Series)


def is_frame(X: Any) -> bool:
    """Whether X is a DataFrame of any library."""
    return isinstance(X, pd.DataFrame) or isinstance(wrap(X), nw.DataFrame)


def as_pandas(X: Any) -> Any:
    """View any container as a DataFrame or a Series. An array's memory is shared."""
    if _is_pandas(X):
        return X
    if (wrapped := wrap(X)) is not None:
        if isinstance(wrapped, nw.DataFrame):
            return as_input(X)
        return as_input(wrapped.to_frame().to_native()).iloc[:, 0]  # type: ignore[union-attr]
    if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(X)
    if np.ma.is_masked(X):
        raise DataError("A masked array hides values. Mark them as missing with filled(np.nan).")
    array = np.array(X, object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim not in (1, 2):
        raise DataError(f"X needs rows and columns and y one column, but one has the shape {array.shape}.")
    kind = pd.Series if array.ndim == 1 else pd.DataFrame
    return kind(array, dtype=object if array.dtype == object else None, copy=False)


def target_of(X: Any, y: Any) -> "pd.Series[Any]":
    """Return y as a Series, after checking that it pairs up with the rows of X."""
    if y is None:
        raise DataError("Balancing needs y, the class of each row.")
    wrap(X)  # which refuses a Dask array
    target = as_pandas(y.toarray() if is_sparse(y) else y)
    if target.ndim == 2 and target.shape[1] != 1:
        target = _from_one_hot(target)
    rows = len(X) if isinstance(X, list | tuple) else X.shape[0] if hasattr(X, "shape") else len(as_pandas(X))
    if rows != len(target):
        raise DataError(f"X has {rows:,} rows and y has {len(target):,}. Give each row one class.")
    check_aligned(X, y, "y")
    column: pd.Series[Any] = target if target.ndim == 1 else target.iloc[:, 0]
    return column.reset_index(drop=True)


def _from_one_hot(y: pd.DataFrame) -> "pd.Series[Any]":
    """Name each row's class by the column in which it has its 1."""
    ones = (y == 1).to_numpy(bool, na_value=False)
    if not ((ones | (y == 0).to_numpy(bool, na_value=False)).all() and (ones.sum(axis=1) == 1).all()):
        raise DataError(
            f"y has {y.shape[1]} columns, and is not one-hot. Each row needs one class: multilabel and "
            "multioutput targets cannot be balanced."
        )
    return pd.Series(y.columns[ones.argmax(axis=1)])


def check_aligned(X: Any, other: Any, name: str) -> None:
    """Raise DataError if two pandas objects have different indexes."""
    if _is_pandas(X) and _is_pandas(other) and not X.index.equals(other.index):
        raise DataError(
            f"X and {name} have different indexes, so their rows may not pair up. "
            f"Use {name}.loc[X.index] to pair them by index, or {name}.to_numpy() by position."
        )


def join_target(X: Any, target: "pd.Series[Any]") -> pd.DataFrame:
    """X as a frame, not copied, with the target last under a name that X does not use."""
    frame = as_pandas(X)
    if frame.ndim != 2:
        raise DataError(
            "X needs rows of equal length. Give a single feature as one column: X.reshape(-1, 1)."
        )
    name = "y"
    names = frame.columns.tolist()
    while name in names:
        name += "_"
    table = side_by_side([frame.reset_index(drop=True), target])
    if not table.flags["allows_duplicate_labels"]:
        table = table.set_flags(allows_duplicate_labels=True)
    table.index = frame.index
    table.columns = pd.Index([*names, name], dtype=object, tupleize_cols=False)
    return table


def take(X: Any, rows: Positions | Codes) -> Any:
    """Copy some rows of any container into a new one of its kind."""
    if _is_pandas(X):
        return X.set_flags(allows_duplicate_labels=True).take(rows).reset_index(drop=True)
    if (wrapped := wrap(X)) is not None:
        return wrapped[rows].to_native()
    if is_sparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    return (X if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray) else np.asarray(X))[rows]


def drop(X: Any, names: Sequence[Any]) -> Any:
    """Remove some columns from any container. An array's columns are named by position."""
    if not names:
        return X
    if isinstance(X, pd.DataFrame):
        return X.drop(columns=list(names))
    return wrap(X).drop(names).to_native() if is_frame(X) else np.delete(X, list(names), axis=1)


def spelling_rows(target: "pd.Series[Any]", classes: Sequence[Any], labels: Codes) -> Positions:
    """For each class, find a row of y that has its label, preferring one without outer spaces."""
    rows = [int((labels == label).argmax()) for label in range(len(classes))]
    for label, name in enumerate(classes):
        if isinstance(target[rows[label]], str) and target[rows[label]] != name and (target == name).any():
            rows[label] = int((target == name).argmax())
    return np.array(rows)


def balanced_like(X: Any, run: Run) -> Any:
    """The features of a run's balanced table, in X's kind of container.

    A synthetic row gets its base row's ID: an estimator would refuse a missing one, or learn the class from
    it.
    """
    data = run.data
    if is_sparse(X):
        rows = stack([data.table.first, run.oversampled.synthetic.first])
        as_stacked = run.kept.all() and not run.settings.release.shuffle
        return type(X)(_narrow_indices(rows if as_stacked else rows[run.output_rows]))
    table = to_memory(run.table).iloc[:, :-1]
    if (wrapped := wrap(X)) is not None:
        return _like_wrapped(wrapped[run.source_rows], table, data, run.output_rows >= len(data.labels))
    for name in data.named("id"):
        position = list(table.columns).index(name)
        table.isetitem(position, take(as_pandas(X).iloc[:, position], run.source_rows))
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


def _like_wrapped(copies: Any, table: pd.DataFrame, data: Validated, synthetic: Mask) -> Any:
    """Build a Polars or Arrow result from `copies` of the source rows, and the synthetic rows' numbers.

    No other value goes through pandas' types.
    """
    import pyarrow as pa

    widened = [name for name in data.named("numeric") if copies.schema[name].is_integer()]
    copies = copies.with_columns(nw.col(name).cast(nw.Float64) for name in widened)
    numbers = []
    for name in data.named(*NUMBERS):
        if (new := synthetic & table[name].notna().to_numpy()).any():
            arrow = pa.table(
                {"value": pa.Table.from_pandas(table[[name]], preserve_index=False)[0], "new": new}
            )
            drawn = nw.from_arrow(arrow, backend=copies.implementation)
            numbers.append(
                drawn["value"].cast(copies.schema[name]).zip_with(drawn["new"], copies[name]).alias(name)
            )
    return (copies.with_columns(numbers) if numbers else copies).to_native()


def _narrow_indices(rows: Any) -> Any:
    """A CSR array with the narrowest indices that fit, as many estimators refuse 64-bit ones."""
    index = np.int32 if max(rows.nnz, *rows.shape) < 2**31 else np.int64
    return type(rows)(
        (rows.data, rows.indices.astype(index, copy=False), rows.indptr.astype(index, copy=False)), rows.shape
    )
