"""Read the cells of a DataFrame as the kind that their column holds, losing nothing unannounced."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from ..errors import DataError, listing
from .failures import collect
from .files import amounts, numerals
from .files.columns import Kind, is_text, read_columns
from .files.parquet import is_exotic, to_frame
from .files.reading import Reading

__all__ = ["Kind", "conform", "find_column", "folded", "kinds_by_column", "refuse_duplicates"]

Name = TypeVar("Name", bound=Hashable)

FITTING: dict[Kind, str] = {"integer": "iu", "number": "iuf", "boolean": "b", "date": "M"}  # dtype.kind


def folded(name: Hashable) -> str:
    """A name without its letter case and outer spaces."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def find_column(name: Hashable, columns: Iterable[Name]) -> Name | None:
    """The column with this name, or else the only one that differs from it by case or outer spaces.

    >>> find_column("label", ["age", "Label"])
    'Label'
    """
    names = list(columns)
    if name in names:
        return next(column for column in names if column == name)
    wanted = folded(name)
    return _only(name, [column for column in names if folded(column) == wanted])


def _only(name: Hashable, alike: list[Name]) -> Name | None:
    if len(alike) > 1:
        raise DataError(f"{name!r} could mean any of the columns {listing(alike)}. Spell it as one of them.")
    return alike[0] if alike else None


def kinds_by_column(kinds: Mapping[str, Kind], columns: Iterable[Hashable]) -> dict[Hashable, Kind]:
    """`kinds` under the columns' own spelling, matched as `find_column` does, in linear time."""
    alike: dict[str, list[Hashable]] = {}
    for column in columns if kinds else ():
        alike.setdefault(folded(column), []).append(column)
    found: dict[Hashable, Kind] = {}
    for name, kind in kinds.items():
        candidates = alike.get(folded(name), [])
        if name in candidates:
            found[name] = kind
        elif candidates:
            found.setdefault(_only(name, candidates), kind)
    return found


def refuse_duplicates(names: Iterable[Hashable]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {listing(repeated)}. Give each its own name.")


def conform(
    frame: pd.DataFrame, kinds: Mapping[str, Kind] = {}, reading: Reading | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The frame with its columns read as their kinds, and the failures of cells that became gaps.

    Columns that fit their kind are shared with `frame`, which is never changed. Any column fits "text"
    and "code".
    """
    refuse_duplicates(frame.columns)
    frame, reading = _workable(frame), reading or Reading()
    kind_of = kinds_by_column(kinds, frame.columns)
    texts: dict[Hashable, pa.ChunkedArray] = {}
    typed, pointed = set(), set()
    for position, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        kind = kind_of.get(name)
        if kind in ("text", "code") or (dtype.kind in FITTING[kind] if kind else not _may_hold_text(dtype)):
            continue
        column = frame.iloc[:, position]
        held = infer_dtype(column.cat.categories if dtype == "category" else column)
        if _needs_reading(column, held, kind):
            texts[name] = _as_text(column)
            if held != "string":
                pointed.add(name)
            if held not in ("string", "mixed", "mixed-integer"):
                typed.add(name)
    if not texts:
        return frame, collect([])

    failed = read_columns(texts, kind_of, reading, pointed=pointed, likely=",")
    faulty = {part["column"].iloc[0] for part in failed}
    changed = [
        name
        for name, values in texts.items()
        if not is_text(values.type) and (name not in typed or str(name) in faulty)
    ]
    if not changed:
        return frame, collect([])
    read = to_frame(pa.table({str(number): texts[name] for number, name in enumerate(changed)}))
    replaced = frame.columns.get_indexer(pd.Index(changed, tupleize_cols=False))
    kept = np.setdiff1d(np.arange(frame.shape[1]), replaced)
    joined = pd.concat([frame.iloc[:, kept].reset_index(drop=True), read], axis=1, ignore_index=True)
    joined = joined.iloc[:, np.argsort(np.concatenate([kept, replaced]))]
    return joined.set_axis(frame.columns, axis=1).set_axis(frame.index), collect(failed)


def _workable(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with plain types for Arrow's views and extension types."""
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype) and is_exotic(dtype.pyarrow_dtype):
            frame = frame.copy(deep=False)
            plain = to_frame(pa.table({"": pa.array(frame.iloc[:, position].array)}))
            frame.isetitem(position, plain[""].array)
    return frame


def _may_hold_text(dtype: Any) -> bool:
    return dtype.kind in "OU" and not isinstance(dtype, pd.CategoricalDtype)


def _needs_reading(column: "pd.Series[Any]", held: str, kind: Kind | None) -> bool:
    if kind == "integer" and column.dtype.kind == "f":
        values = column.to_numpy(np.float64, na_value=0.0)
        return bool((np.trunc(values) != values).any())
    if kind:
        return True
    if held not in ("string", "mixed", "mixed-integer"):
        return False
    sample = column.array[:: len(column) // 100 + 1].tolist()
    words = sum(isinstance(cell, str) and cell.isalpha() and cell not in numerals.GAPS for cell in sample)
    if words > 0.9 * len(sample):  # most text is known for text without reading all of it
        return False
    spellings = numerals.Spellings.of(_as_text(column))
    typed_as_text = held == "string" and bool(spellings.numbers.all())
    return not typed_as_text and (spellings.hold_numbers() or bool(amounts.unit_of(spellings, False)))


def _as_text(column: "pd.Series[Any]") -> pa.ChunkedArray:
    if column.dtype == object and infer_dtype(column) != "string":
        column = column.map(str, na_action="ignore")
    return pa.table({"": pa.array(column.astype("str"), pa.large_string())}).column(0)
