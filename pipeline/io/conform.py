"""Convert the columns of a DataFrame to their kinds, and report each cell that does not fit."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from . import amounts, numerals
from .failures import join_failures
from .kinds import DTYPE_KINDS, TEXT, Kind, Reading
from .names import by_column, check_unique_names
from .parquet import is_exotic, to_frame
from .parse_columns import is_text, read_columns


def conform(
    frame: pd.DataFrame, kinds: Mapping[str, Kind] = {}, reading: Reading | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the frame with its columns read as their `kinds`, and the failures of cells that did not fit.

    Such cells become missing values. Columns that fit already are shared with `frame`, which is never
    changed. Any column fits the kinds "text" and "code".
    """
    names = frame.columns.tolist()
    check_unique_names(names)
    frame, dtypes = _with_plain_types(frame)
    kind_of = by_column(kinds, names)
    reading = reading or Reading()
    texts: dict[Hashable, pa.ChunkedArray] = {}
    typed = set()
    from_numbers = set()
    for position, (name, dtype) in enumerate(zip(names, dtypes, strict=True)):
        kind = kind_of.get(name)
        if kind in ("text", "code") or (
            dtype.kind in DTYPE_KINDS[kind] if kind else not _may_hold_text(dtype)
        ):
            continue
        column = frame.iloc[:, position]
        held = infer_dtype(column.cat.categories if dtype == "category" else column)
        if _needs_reading(column, held, kind):
            texts[name] = _as_text(column)
            if held != "string":
                from_numbers.add(name)
            if held not in ("string", "mixed", "mixed-integer"):
                typed.add(name)
    if not texts:
        return frame, join_failures([])

    failed = read_columns(texts, kind_of, reading, from_numbers=from_numbers, likely=",")
    faulty = {part["column"].iloc[0] for part in failed}
    changed = [
        name
        for name, values in texts.items()
        if not is_text(values.type) and (name not in typed or str(name) in faulty)
    ]
    if not changed:
        return frame, join_failures([])
    read = to_frame(pa.table({str(number): texts[name] for number, name in enumerate(changed)}))
    replaced = frame.columns.get_indexer(pd.Index(changed, tupleize_cols=False))
    kept = np.setdiff1d(np.arange(frame.shape[1]), replaced)
    joined = pd.concat([frame.iloc[:, kept].reset_index(drop=True), read], axis=1, ignore_index=True)
    joined = joined.iloc[:, np.argsort(np.concatenate([kept, replaced]))]
    return joined.set_axis(frame.columns, axis=1).set_axis(frame.index), join_failures(failed)


def _with_plain_types(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Any]]:
    """Replace Arrow's view and extension types, which pandas cannot work on. Return the dtypes too."""
    dtypes = frame.dtypes.tolist()
    for position, dtype in enumerate(dtypes):
        if isinstance(dtype, pd.ArrowDtype) and is_exotic(dtype.pyarrow_dtype):
            frame = frame.copy(deep=False)
            plain = to_frame(pa.table({"": pa.array(frame.iloc[:, position].array)}))
            frame.isetitem(position, plain[""].array)
            dtypes[position] = plain[""].dtype
    return frame, dtypes


def _may_hold_text(dtype: Any) -> bool:
    return dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype)


def _needs_reading(column: "pd.Series[Any]", held: str, kind: Kind | None) -> bool:
    """Whether a column must be parsed. `held` is pandas' name for the type of its cells."""
    if kind == "integer" and column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=0.0)
        return bool((np.trunc(values) != values).any())
    if kind:
        return True
    if held not in ("string", "mixed", "mixed-integer"):
        return False
    sample = column.array[:: len(column) // 100 + 1].tolist()
    words = sum(
        isinstance(cell, str) and cell.isalpha() and cell not in numerals.MISSING_MARKERS for cell in sample
    )
    if words > 0.9 * len(sample):  # clearly words, so the rest need not be read
        return False
    distinct = numerals.DistinctValues.of(_as_text(column))
    typed_as_text = held == "string" and bool(distinct.numbers.all())
    return not typed_as_text and (distinct.hold_numbers() or bool(amounts.unit_of(distinct, False)))


def _as_text(column: "pd.Series[Any]") -> pa.ChunkedArray:
    if column.dtype == object and infer_dtype(column) != "string":
        column = column.map(str, na_action="ignore")
    return pa.table({"": pa.array(column.astype(TEXT), pa.large_string())}).column(0)
