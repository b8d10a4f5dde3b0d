"""Know which units a table's numbers are in: their own, or those of one release's scaling.

Each release scales by its own ranges. So the rows that a release hands out carry its scaling in their
`attrs`, which pandas keeps through slicing and in Parquet files. Other rows are judged by their values.
"""

import json

import numpy as np
import pandas as pd

from ..blocks.frames import as_floats
from ..errors import DataError
from ..preprocessing.transform import Transform
from ..validation.roles import NUMBERS

SCALING = "steelyard_scaling"  # the key in `attrs`
UNSCALED = "[]"  # its value if no column is scaled
# Shares of a column's range by which a value may lie outside it, and still look raw or scaled.
RAW_LEEWAY = 0.1
SCALED_LEEWAY = 1.0
MIN_ROWS_TO_LOOK_SCALED = 20  # fewer raw rows may all be odd, and must still be scored
MAX_SHARE_OUTSIDE = 0.1  # of a scaled column's values that lie outside training's range


def scaling_of(transform: Transform, normalized: bool) -> str:
    """The scaled columns and their ranges. It is text, as pandas copies `attrs` deeply at every step."""
    if not normalized:
        return UNSCALED
    return json.dumps(Transform(tuple(item for item in transform.columns if item.role in NUMBERS)).to_json())


def with_scaling(frame: pd.DataFrame, scaling: str) -> pd.DataFrame:
    """The same rows, marked as having this scaling."""
    marked = frame.copy(deep=False)
    marked.attrs = {**frame.attrs, SCALING: scaling}
    return marked


def in_units_of(frame: pd.DataFrame, transform: Transform, normalized: bool) -> pd.DataFrame:
    """Convert the rows of any release to the units of this one.

    Rows without a mark are returned as they are, unless they are plainly in other units.
    """
    theirs = frame.attrs.get(SCALING)
    if theirs is None:
        if _look_misscaled(frame, transform, normalized):
            found = "in their own units" if normalized else "scaled"
            wanted = "scaled" if normalized else "unscaled"
            raise DataError(
                f"The rows seem to be {found}, and the model reads {wanted} ones. Give raw rows to "
                "predict_table, or pass them through its release first: load_release(...).apply(rows).table."
            )
        return frame
    ours = scaling_of(transform, normalized)
    if theirs == ours:
        return frame

    converted = with_scaling(frame, ours)
    read = {item.name for item in transform.measured}
    for item in Transform.from_json(json.loads(theirs)).columns:
        if item.name in read and item.low == item.high:
            raise DataError(
                f"The rows come from another release than the model's, which scaled every {item.name!r} to 0 "
                "as it did not vary there. Give the raw rows to predict_table."
            )
        if item.name in frame:
            converted[item.name] = item.unscaled(frame[item.name])
    for item in transform.columns:
        if normalized and item.role in NUMBERS and item.name in frame:
            converted[item.name] = item.scaled(converted[item.name])
    return converted


def check_raw(frame: pd.DataFrame, transform: Transform, scaling: str | None, source: str) -> None:
    """Raise DataError for rows that are scaled already. `scaling` is the mark that they came with, if any."""
    if scaling is None:
        scaled = len(frame) >= MIN_ROWS_TO_LOOK_SCALED and _plainly_scaled(frame, transform)
    else:
        scaled = scaling != UNSCALED
    if scaled:
        unmark = "" if scaling is None else " If you have undone the scaling, clear the DataFrame's attrs."
        raise DataError(
            f"The numbers in {source} are min-max scaled already, as a release's are. Give the raw rows, "
            f"which the release's lineage points to.{unmark}"
        )


def _plainly_scaled(frame: pd.DataFrame, transform: Transform) -> bool:
    """Whether nearly all numbers are from 0 to 1, and some column has fractions that cannot be raw.

    Raw rows can be small in every column, as a run of tiny payments is, but they have few decimals.
    """
    found = False
    for item in transform.numbers:
        values = as_floats(frame[item.name])
        values = values[~np.isnan(values)]
        if np.count_nonzero((values < 0) | (values > 1)) > MAX_SHARE_OUTSIDE * len(values):
            return False
        low, high = item.bounds
        unlike_raw = (values < low) | (values > high) | (item.role == "integer")
        has_many_decimals = np.abs(values - values.round(4)) > 1e-7
        found |= bool(2 * np.count_nonzero(unlike_raw & has_many_decimals) > len(values))
    return found


def _look_misscaled(frame: pd.DataFrame, transform: Transform, normalized: bool) -> bool:
    """Whether most rows have more numbers that fit only the wrong units than fit only the right ones."""
    looks_scaled = np.zeros(len(frame), np.int32)
    for item in transform.numbers:
        if item.name in frame:
            values = as_floats(frame[item.name])
            low, high = item.bounds
            leeway = RAW_LEEWAY * (high - low)
            looks_scaled += (values >= -SCALED_LEEWAY) & (values <= 1 + SCALED_LEEWAY)
            looks_scaled -= (values >= low - leeway) & (values <= high + leeway)
    wrong = looks_scaled < 0 if normalized else looks_scaled > 0
    return bool(2 * wrong.sum() > len(frame))
