"""Transform new rows as the training rows were, and report what training never saw."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils.arrays import Mask
from ..blocks.frames import as_floats, collect
from ..blocks.table import Table
from ..errors import DataError, listing
from ..io.kinds import kind_of
from ..io.names import find_column, kinds_by_column
from ..io.open_table import Input, name_of, open_table
from ..io.parquet import NULLABLE
from ..io.reading import Reading
from ..preprocessing.transform import AS_RELEASED, Column, Transform
from ..validation.labels import with_normalized_labels
from ..validation.roles import NUMBERS
from ..validation.schemas.schema import Schema
from ..validation.table_checks import find_failures, raise_if_invalid
from ..validation.values import distinct_values, plain_value, sort_values

EXAMPLES = 5
WORDS = {
    "unseen": "a category that training lacks",
    "out_of_range": "a value outside training's range",
    "gap": "a missing value, where training has none",
}


@dataclass(frozen=True)
class Applied:
    """New rows after `Release.apply`: the `table` in its own order, and a `report` that counts rows from
    1.
    """

    table: pd.DataFrame
    report: dict[str, Any]


@dataclass(frozen=True)
class TrainingLayout:
    """The columns, dtypes and scaling of a release's training rows."""

    transform: Transform
    normalized: bool
    classes: list[Any]
    dtypes: dict[Any, Any]
    reading: Reading

    def known(self, column: Column) -> list[Any] | None:
        """The classes or categories that training has in a column, or None for other columns."""
        return self.classes if column.role == "target" else column.levels

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give a frame training's dtypes, wherever those can hold its values."""
        columns = {
            item.name: _cast(frame[item.name], self.dtypes[item.name], self.known(item) or [])
            for item in self.transform.columns
            if item.name in frame and item.name in self.dtypes
        }
        return pd.DataFrame(columns, frame.index, copy=False)


def _cast(values: "pd.Series[Any]", dtype: Any, levels: list[Any]) -> "pd.Series[Any]":
    if isinstance(dtype, pd.CategoricalDtype):
        held = dtype.categories
        if values.dtype != dtype:
            values = _cast(values.astype(object).infer_objects(), held.dtype, [])
        # Parquet keeps the list of categories only for text. Training's come first, and so keep their codes.
        known = held.tolist() if kind_of(held.to_series()) == "text" else levels
        seen = values.dropna().unique().tolist()
        new = set(map(plain_value, seen)) - set(known)
        categories = pd.Index([*known, *sort_values(new)], dtype=held.dtype)
        return values.astype(object).astype(pd.CategoricalDtype(categories, dtype.ordered))
    if values.dtype == dtype:
        return values
    if isinstance(dtype, np.dtype) and values.hasnans:
        dtype = pd.api.types.pandas_dtype(NULLABLE.get(dtype.name, dtype))
    try:  # Arrow refuses a cast that would lose a value
        cast = pa.array(values).cast(pa.array(pd.Series([], dtype=dtype)).type)
        return pd.Series(pd.arrays.ArrowExtensionArray(cast), values.index).astype(dtype)
    except (pa.ArrowException, TypeError):
        return values


def apply_release(
    rows: Input, like: TrainingLayout, schema: Schema | None, lenient: bool, notes: Sequence[str] = ()
) -> Applied:
    """Validate and transform new rows. With `lenient`, a category that the schema lacks is only reported."""
    transform, source = like.transform, name_of(rows)
    frame, unread, ignored = _read(rows, like)
    absent = [item.name for item in transform.columns if item.name not in frame]
    failures = find_failures(Table.of(frame), unread, schema, [transform.target, *absent])[0]

    numbers = transform.named(*NUMBERS) if like.normalized else []
    frame = like.typed(frame.drop(columns=numbers)).join(frame[numbers])
    beyond = [
        found
        for item in transform.columns
        if item.name in frame
        for found in _unseen_values(frame, item, like)
    ]
    for item, kind, mask in beyond:
        if lenient and kind == "unseen":
            failures = failures[
                (failures["column"] != item.name) | ~failures["row"].isin(np.flatnonzero(mask))
            ]
    raise_if_invalid(failures, source, "Fix these rows.")

    findings = [_finding(frame[item.name], item, kind, mask) for item, kind, mask in beyond]
    table = like.typed(transform.normalized(frame) if like.normalized else frame)
    widened = [
        f"Column {name!r} is {dtype}, as training's {like.dtypes[name]} cannot hold its values."
        for name, dtype in table.dtypes.items()
        if dtype.name != like.dtypes[name].name
    ]
    table.attrs[AS_RELEASED] = True
    report = {"rows": len(table), "findings": findings, "ignored": ignored, "notes": [*notes, *widened]}
    return Applied(table.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else table, report)


def _read(rows: Input, like: TrainingLayout) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the rows' columns that training has, the failures of their cells, and the other columns'
    names.
    """
    transform = like.transform
    wanted = [item for item in transform.columns if item.role != "id"]
    kinds = {item.name: item.kind for item in wanted if item.kind}
    every = tuple(str(item.name) for item in transform.columns)
    layouts = every, tuple(name for name in every if name != str(transform.target))
    reading = replace(like.reading, strict=True, layouts=layouts, notes=[])
    table, unread = open_table(rows, reading, kinds, transform.features[:1])
    frame = collect(table)
    names: dict[Any, Any] = kinds_by_column({item.name: item.name for item in wanted}, frame.columns)
    if lacking := [name for name in transform.features if name not in names.values()]:
        raise DataError(
            f"The column {listing(lacking)}, which training has, is missing from {name_of(rows)}."
        )
    ids = {find_column(name, frame.columns) for name in transform.named("id")}
    ignored = [str(name) for name in frame.columns if name not in names and name not in ids]
    frame = with_normalized_labels(transform.target, frame[list(names)].rename(columns=names))
    frame = frame[[item.name for item in wanted if item.name in frame]]
    sheet = isinstance(rows, Path) and rows.suffix.lower() == ".xlsx"
    for item in wanted:
        if item.name in frame and item.kind == "text" and (levels := like.known(item)):
            frame[item.name] = _match_spelling(
                frame[item.name], levels, sheet or kind_of(frame[item.name]) != "text"
            )
    return frame, unread[unread["column"].isin(list(map(str, names)))], ignored


def _match_spelling(values: "pd.Series[Any]", levels: list[Any], typed: bool) -> "pd.Series[Any]":
    """Spell flags as training does, such as TRUE for True. If `typed`, numbers too, such as 007 for 7.

    A workbook or a DataFrame that holds a number has lost how it was written, whereas text has not.
    """

    def meaning(value: Any) -> Any:
        text = str(value).lower()
        if typed and re.fullmatch(r"-?\d+(\.\d+)?", text):
            return Decimal(text)
        return text if text in ("true", "false") else None

    spellings: dict[Any, list[Any]] = {}
    for level in levels:
        spellings.setdefault(meaning(level), []).append(level)
    sole = {key: found[0] for key, found in spellings.items() if key is not None and len(found) == 1}
    unseen = distinct_values(values) - {None, *levels} if sole else set()
    changes = {value: sole[meaning(value)] for value in unseen if meaning(value) in sole}
    if not changes:
        return values
    return values.astype(object).map(lambda v: changes.get(v, v), na_action="ignore").astype("str")


def _unseen_values(
    frame: pd.DataFrame, item: Column, like: TrainingLayout
) -> Iterator[tuple[Column, str, Mask]]:
    """Yield masks of a column's new categories, out-of-range numbers and unexpected missing values."""
    values, masks = frame[item.name], {}
    if (known := like.known(item)) is not None:
        masks["unseen"] = replace(item, levels=known).codes(values) == len(known)
    elif item.role in NUMBERS:
        numbers = as_floats(values)
        low, high = (np.inf, -np.inf) if item.low is None or item.high is None else (item.low, item.high)
        masks["out_of_range"] = (numbers < low) | (numbers > high)
    if item.role in (*NUMBERS, "categorical") and not item.missing:
        masks["gap"] = values.isna().to_numpy()
    return ((item, kind, mask) for kind, mask in masks.items() if mask.any())


def _finding(values: "pd.Series[Any]", item: Column, kind: str, mask: Mask) -> dict[str, Any]:
    rows = np.flatnonzero(mask)
    return {
        "column": item.name,
        "kind": kind,
        "count": len(rows),
        "rows": (rows[:EXAMPLES] + 1).tolist(),
        "values": sort_values(distinct_values(values.iloc[rows[:1000]]) - {None})[:EXAMPLES],
        "range": [item.low, item.high] if kind == "out_of_range" else None,
    }


def describe_finding(finding: dict[str, Any]) -> str:
    """One finding of `apply_release` as a sentence."""
    count, (low, high) = finding["count"], finding["range"] or (None, None)
    bounds = "" if low is None else f" of {low:g} to {high:g}"
    examples = f": {listing(finding['values'])}" if finding["values"] else ""
    return (
        f"Column {finding['column']!r}: {count:,} row{'s have' if count > 1 else ' has'} "
        f"{WORDS[finding['kind']]}{bounds}{examples} (first in row {finding['rows'][0]})."
    )
