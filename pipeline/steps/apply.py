"""Transform new rows as the training rows were, and report what training never saw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Mask
from ..blocks.frames import as_floats, collect, filter_rows
from ..blocks.table import Table
from ..checks.drift import FEWEST_ROWS
from ..errors import DataError, listing
from ..io.open_table import TableLike, as_input, name_of
from ..preprocessing.transform import AS_RELEASED, Column
from ..settings import Settings
from ..validation.roles import NUMBERS
from ..validation.schemas.load import load_schema
from ..validation.set_aside import check_set_aside, set_aside_rows
from ..validation.table_checks import find_failures
from ..validation.values import distinct_values, sort_values
from .alignment import open_aligned
from .drift import detect_drift
from .layout import TrainingLayout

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
    aligned = open_aligned(rows, like, replace(like.reading, **changes))
    ids = [] if options.keep_ids else transform.named("id")
    frame, unread = collect(aligned.table).drop(columns=ids, errors="ignore"), aligned.unread
    if lacking := [name for name in transform.features if name not in frame]:
        raise DataError(
            f"The column {listing(lacking)}, which training has, is missing from {name_of(rows)}."
        )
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
    judged = like.profile and valid.sum() >= FEWEST_ROWS
    drift = detect_drift(Table.of(raw), valid, like).report["findings"] if judged else None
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
    return Applied(table, report | {"drift": drift, "ignored": aligned.added, "notes": notes}, aside)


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
