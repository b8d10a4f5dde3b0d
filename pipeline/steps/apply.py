"""Transform new rows as the training rows were, and report what training never saw."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Mask
from ..blocks.frames import as_floats, collect, filter_rows
from ..blocks.table import Table
from ..checks.drift import MIN_ROWS_FOR_DRIFT
from ..errors import DataError, listing
from ..io.kinds import TEXT
from ..io.names import find_column
from ..io.open_table import Input, TableLike, as_input, name_of
from ..io.other_frames import Frame, is_polars, like_input, to_polars
from ..preprocessing.transform import Column
from ..settings import Settings
from ..validation.labels import distinct_values, sort_values
from ..validation.roles import NUMBERS
from ..validation.schemas.load import load_schema
from ..validation.table_checks import (
    check_set_aside,
    find_failures,
    merge_failures,
    schema_failures,
    set_aside_rows,
)
from .alignment import open_aligned
from .drift import detect_drift
from .layout import SCALING, TrainingLayout, check_raw, with_scaling

EXAMPLES = 5
UNCHECKED = (
    "Training's schema has rules in Python, which are not stored. Pass it as the schema to check them."
)
UNCHECKED_ROLES = ("id", "target")  # new rows may have any ID, and any label or none
WORDS = {
    "unseen": "a category that training lacks",
    "out_of_range": "a value outside training's range",
    "gap": "a missing value, where training has none",
}


@dataclass(frozen=True)
class Applied:
    """New rows in their own order as `table`, with a `report` that counts rows from 1."""

    table: Frame
    report: dict[str, Any]
    set_aside: Frame  # the invalid rows that are not in `table`, with their row numbers and reasons
    failures: pd.DataFrame = field(repr=False)  # the same reasons, a line for each cell

    def like(self, given: Any) -> "Applied":
        """The same, in Polars if the `given` rows were."""
        if not is_polars(given):
            return self
        table = like_input(self.table, given, self.table.index.to_numpy())
        return replace(self, table=table, set_aside=to_polars(self.set_aside))


class ApplyOptions(NamedTuple):
    """The arguments of `Release.apply`, which documents them."""

    schema: Any = None
    encoding: str | None = None
    header: bool | None = None
    set_aside: float = 0.0
    keep_ids: bool = False
    # In these columns, a cell that is not of training's type is kept as it was written, and not refused.
    any_type: Collection[Any] = ()
    judges_drift: bool = True


class Novelty(NamedTuple):
    """The rows that have, in one column, one kind of value that training never saw."""

    column: Column
    kind: str  # a key of `WORDS`
    rows: Mask


def apply_release(given: TableLike, like: TrainingLayout, options: ApplyOptions) -> Applied:
    """Validate and transform new rows."""
    rows = as_input(given)
    as_read, unread, ignored = _read(rows, like, options)
    groups = like.transform.named("group")  # which only name something, and may have gained a letter
    options = options._replace(any_type=[*options.any_type, *groups])
    raw = _with_cells_as_written(as_read, unread, options.any_type, groups)
    numbers = like.transform.named(*NUMBERS) if like.normalized else []
    frame = like.typed(raw.drop(columns=numbers)).join(raw[numbers])[raw.columns]
    novelties = [found for item in like.transform.columns for found in _novelties(frame, item, like)]

    failures = _failures(raw, unread, novelties, like, options)
    notes = [UNCHECKED] if like.python_schema and options.schema is None else []
    valid = np.ones(len(frame), bool)
    aside = pd.DataFrame(columns=["input_row", "reasons"])
    if len(failures):
        notes.append(check_set_aside(failures, len(frame), options.set_aside, name_of(rows)))
        valid[failures["row"].to_numpy(np.int64)] = False
        aside = set_aside_rows(Table.of(as_read), failures)

    findings = [_finding(frame, found, valid) for found in novelties if found.rows[valid].any()]
    drift = None
    if options.judges_drift and like.profile and valid.sum() >= MIN_ROWS_FOR_DRIFT:
        drift = detect_drift(Table.of(as_read), valid, like).report["findings"]

    frame = filter_rows(frame.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else frame, valid)
    table = like.typed(like.transform.normalized(frame) if like.normalized else frame)
    notes += [
        f"Column {name!r} is {dtype}, as training's {like.dtypes[name]} cannot hold its values."
        for name, dtype in table.dtypes.items()
        if dtype.name != like.dtypes.get(name, dtype).name
    ]
    report = {
        "rows": len(table),
        "set_aside": len(valid) - len(table),
        "findings": findings,
        "drift": drift,
        "ignored": ignored,
        "notes": notes,
    }
    return Applied(with_scaling(table, like.scaling), report, aside, failures)


def _read(
    rows: Input, like: TrainingLayout, options: ApplyOptions
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return raw rows in training's columns, the failures of unreadable cells, and the other columns."""
    overrides: dict[str, Any] = {"encoding": options.encoding, "header": options.header}
    overrides = {name: value for name, value in overrides.items() if value is not None}
    Settings().changed(**overrides, set_aside=options.set_aside)  # which validates them
    aligned = open_aligned(rows, like, replace(like.reading, **overrides))

    ids = [] if options.keep_ids else like.transform.named("id")
    frame = collect(aligned.table).drop(columns=ids, errors="ignore")
    if lacking := [name for name in like.transform.features if name not in frame]:
        raise DataError(
            f"The column {listing(lacking)}, which training has, is missing from {name_of(rows)}."
        )
    scaling = rows.attrs.get(SCALING) if isinstance(rows, pd.DataFrame) else None
    check_raw(frame, like.transform, scaling, name_of(rows))
    return frame, aligned.unread, aligned.added


def _with_cells_as_written(
    frame: pd.DataFrame, unread: pd.DataFrame, names: Collection[Any], as_text: Collection[Any]
) -> pd.DataFrame:
    """Put the text of unreadable cells back in these columns, where reading has left them missing.

    In the columns `as_text` the other cells then become text too, so that a file can hold them.
    """
    frame = frame.copy(deep=False)
    for column, cells in unread.groupby("column") if len(unread) else ():
        name = find_column(column, names)
        if name is not None and name in frame:
            values = frame[name].to_numpy(object, copy=True)
            values[cells["row"].to_numpy(np.int64)] = cells["value"].str.strip()
            frame[name] = pd.Series(values, frame.index, TEXT if name in as_text else object)
    return frame


def _failures(
    raw: pd.DataFrame,
    unread: pd.DataFrame,
    novelties: list[Novelty],
    like: TrainingLayout,
    options: ApplyOptions,
) -> pd.DataFrame:
    """The cells that cannot be served, and those that break a rule of the schema."""
    failures = find_failures(Table.of(raw), unread, None)[0]
    excused = [
        name for name in failures["column"].unique() if find_column(name, options.any_type) is not None
    ]
    failures = failures[~failures["column"].isin(excused)]

    schema = like.loaded_schema if options.schema is None else load_schema(options.schema)
    if schema is None:
        return failures
    unchecked = [c.name for c in like.transform.columns if c.name not in raw or c.role in UNCHECKED_ROLES]
    broken = schema_failures(Table.of(raw), schema, unchecked)
    if options.schema is None and like.before_format_4:
        for found in (found for found in novelties if found.kind == "unseen"):
            is_new = (broken["column"] == found.column.name) & broken["row"].isin(np.flatnonzero(found.rows))
            broken = broken[~is_new]
    return merge_failures(failures, broken)


def _novelties(frame: pd.DataFrame, item: Column, like: TrainingLayout) -> list[Novelty]:
    """Find a column's new categories, out-of-range numbers and unexpected missing values."""
    if item.name not in frame:
        return []
    values = frame[item.name]
    masks = {}
    if (known := like.known(item)) is not None:
        masks["unseen"] = replace(item, levels=known).codes(values) == len(known)
    elif item.role in NUMBERS:
        numbers = as_floats(values)
        low, high = (np.inf, -np.inf) if item.low is None or item.high is None else (item.low, item.high)
        masks["out_of_range"] = (numbers < low) | (numbers > high)
    if item.role in (*NUMBERS, "categorical") and not item.missing:
        masks["gap"] = values.isna().to_numpy()
    return [Novelty(item, kind, mask) for kind, mask in masks.items() if mask.any()]


def _finding(frame: pd.DataFrame, novelty: Novelty, valid: Mask) -> dict[str, Any]:
    item = novelty.column
    rows = np.flatnonzero(novelty.rows & valid)
    examples = sort_values(distinct_values(frame[item.name].iloc[rows[:1000]]) - {None})[:EXAMPLES]
    if item.role == "integer":
        examples = [
            int(value) if isinstance(value, float) and value.is_integer() else value for value in examples
        ]
    return {
        "column": item.name,
        "kind": novelty.kind,
        "count": len(rows),
        "rows": (rows[:EXAMPLES] + 1).tolist(),
        "values": examples,
        "range": [item.low, item.high] if novelty.kind == "out_of_range" else None,
    }


def describe_finding(finding: dict[str, Any]) -> str:
    """One finding of `apply_release` as a sentence."""
    count = finding["count"]
    (low, high) = finding["range"] or (None, None)
    bounds = "" if low is None else f" of {low:g} to {high:g}"
    examples = f": {listing(finding['values'])}" if finding["values"] else ""
    return (
        f"Column {finding['column']!r}: {count:,} row{'s have' if count > 1 else ' has'} "
        f"{WORDS[finding['kind']]}{bounds}{examples} (first in row {finding['rows'][0]})."
    )
