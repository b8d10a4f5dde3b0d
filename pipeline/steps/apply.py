"""Transform new rows as the training rows were, and report what training never saw."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils.arrays import Mask
from ..blocks.frames import as_floats, collect, filter_rows
from ..blocks.table import Table
from ..errors import DataError, listing
from ..io.kinds import kind_of
from ..io.names import find_column, kinds_by_column
from ..io.open_table import Input, TableLike, as_input, name_of, open_table
from ..io.parquet import NULLABLE
from ..io.reading import Reading
from ..preprocessing.transform import AS_RELEASED, Column, Transform
from ..settings import Settings
from ..validation.labels import with_normalized_labels
from ..validation.roles import NUMBERS
from ..validation.schemas.load import load_schema, schema_from_yaml
from ..validation.schemas.schema import Schema
from ..validation.set_aside import check_set_aside, set_aside_rows
from ..validation.table_checks import find_failures
from ..validation.values import distinct_values, plain_value, sort_values

EXAMPLES = 5
UNCHECKED = "The release was validated by a schema in Python. Pass it as the schema to check its rules."
WORDS = {
    "unseen": "a category that training lacks",
    "out_of_range": "a value outside training's range",
    "gap": "a missing value, where training has none",
}


@dataclass(frozen=True)
class Applied:
    """New rows in their own order as `table`, with a `report` that counts rows from 1."""

    table: pd.DataFrame
    report: dict[str, Any]
    set_aside: pd.DataFrame  # the invalid rows that are not in `table`, with their row numbers and reasons


@dataclass(frozen=True)
class TrainingLayout:
    """The columns, dtypes and scaling of a release's training rows."""

    transform: Transform
    normalized: bool
    classes: list[Any]
    reading: Reading = field(default_factory=Reading)
    schema: str | None = None  # the text of a YAML schema
    python_schema: bool = False  # training was validated by code, which is not stored
    dtypes: dict[Any, Any] = field(default_factory=dict)  # a model needs none

    @cached_property
    def loaded_schema(self) -> Schema | None:
        """The stored schema, ready to check rows."""
        return None if self.schema is None else schema_from_yaml(self.schema)

    def to_json(self) -> dict[str, Any]:
        """The layout as a model file stores it."""
        stored = {"classes": self.classes, "transform": self.transform.to_json(), "scaled": self.normalized}
        return stored | {
            "reading": self.reading.to_json(),
            "schema": self.schema,
            "python_schema": self.python_schema,
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "TrainingLayout":
        """The inverse of `to_json`. Models of version 0.2.0 and earlier have no reading and no schema."""
        transform, reading = (
            Transform.from_json(stored["transform"]),
            Reading.from_json(stored.get("reading", {})),
        )
        schemas = stored.get("schema"), stored.get("python_schema", False)
        return TrainingLayout(transform, stored["scaled"], stored["classes"], reading, *schemas)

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
        return pd.DataFrame(dict(frame.items()) | columns, frame.index, copy=False)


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


class ApplyOptions(NamedTuple):
    """The arguments of `Release.apply`, which documents them."""

    schema: Any = None
    encoding: str | None = None
    header: bool | None = None
    set_aside: float = 0.0
    keep_ids: bool = False


def apply_release(given: TableLike, like: TrainingLayout, options: ApplyOptions) -> Applied:
    """Validate and transform new rows."""
    changes: dict[str, Any] = {"encoding": options.encoding, "header": options.header}
    changes = {name: value for name, value in changes.items() if value is not None}
    Settings().changed(**changes, set_aside=options.set_aside)  # which validates them
    rows, transform = as_input(given), like.transform
    frame, unread, ignored = _read(rows, like, replace(like.reading, **changes), options.keep_ids)
    schema = like.loaded_schema if options.schema is None else load_schema(options.schema)
    unchecked = [c.name for c in transform.columns if c.name not in frame or c.role in ("id", "target")]
    failures = find_failures(Table.of(frame), unread, schema, unchecked)[0]
    raw, numbers = frame, transform.named(*NUMBERS) if like.normalized else []
    frame = like.typed(frame.drop(columns=numbers)).join(frame[numbers])[frame.columns]
    beyond = [found for c in transform.columns if c.name in frame for found in _unseen_values(frame, c, like)]
    for item, kind, mask in beyond:  # the release's own schema does not refuse a new category
        if options.schema is None and kind == "unseen":
            failures = failures[
                (failures["column"] != item.name) | ~failures["row"].isin(np.flatnonzero(mask))
            ]
    notes = [UNCHECKED] if like.python_schema and options.schema is None else []
    valid = np.ones(len(frame), bool)
    if len(failures):
        notes.append(check_set_aside(failures, len(frame), options.set_aside, name_of(rows)))
        valid[failures["row"].to_numpy(np.int64)] = False
    findings = [
        _finding(frame[c.name], c, kind, mask & valid) for c, kind, mask in beyond if mask[valid].any()
    ]
    frame = filter_rows(frame.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else frame, valid)
    table = like.typed(transform.normalized(frame) if like.normalized else frame)
    notes += [
        f"Column {name!r} is {dtype}, as training's {like.dtypes[name]} cannot hold its values."
        for name, dtype in table.dtypes.items()
        if dtype.name != like.dtypes.get(name, dtype).name
    ]
    table.attrs[AS_RELEASED] = True
    report = {"rows": len(table), "set_aside": len(valid) - len(table), "findings": findings}
    aside = (
        set_aside_rows(Table.of(raw), failures)
        if len(failures)
        else pd.DataFrame(columns=["input_row", "reasons"])
    )
    return Applied(table, report | {"ignored": ignored, "notes": notes}, aside)


def _read(
    rows: Input, like: TrainingLayout, reading: Reading, keep_ids: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the columns that training has, the failures of their cells, and the other columns' names."""
    transform = like.transform
    wanted = [item for item in transform.columns if keep_ids or item.role != "id"]
    kinds = {item.name: item.kind for item in wanted if item.kind and item.role != "id"}
    every = tuple(str(item.name) for item in transform.columns)
    layouts = every, tuple(name for name in every if name != str(transform.target))
    reading = replace(reading, strict=True, layouts=layouts, notes=[])
    table, unread = open_table(
        rows, reading, kinds, transform.features[:1], list(map(str, transform.named("id")))
    )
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
