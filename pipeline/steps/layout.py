"""What new rows must be made to look like: the columns, dtypes and scaling of the training rows."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..blocks.frames import as_floats
from ..errors import DataError
from ..io.kinds import Reading, kind_of
from ..io.parquet import NULLABLE
from ..preprocessing.transform import Column, Transform
from ..statistics.profile import Profile
from ..validation.labels import plain_value, sort_values
from ..validation.roles import NUMBERS
from ..validation.schemas.load import schema_from_yaml
from ..validation.schemas.schema import Schema
from ..version import VERSION

# Know which units a table's numbers are in: their own, or those of one release's scaling.
#
# Each release scales by its own ranges. So the rows that a release hands out carry its scaling in their
# `attrs`, which pandas keeps through slicing and in Parquet files. Other rows are judged by their values.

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


@dataclass(frozen=True)
class TrainingLayout:
    """The columns, dtypes and scaling of a release's training rows."""

    transform: Transform
    normalized: bool
    classes: list[Any]
    reading: Reading = field(default_factory=Reading)
    schema: str | None = None  # the text of a YAML schema
    python_schema: bool = False  # training was also validated by code, which is not stored
    dtypes: dict[Any, Any] = field(default_factory=dict)  # a model needs none
    profile: Profile | None = None  # of the real rows
    # What was stored before format 4 refuses the rows that it did then: every rule counts, drafted or not,
    # except for a new category.
    before_format_4: bool = False

    @cached_property
    def loaded_schema(self) -> Schema | None:
        """The stored schema's rules that refuse new rows, which are those that the user wrote."""
        from .drafted_rules import without_drafted_rules  # which loads a YAML parser

        text = self.schema
        if text is not None and not self.before_format_4:
            text = without_drafted_rules(text, self.profile)
        return None if text is None else schema_from_yaml(text)

    @cached_property
    def scaling(self) -> str:
        """The mark of rows in this layout's units."""
        return scaling_of(self.transform, self.normalized)

    def to_json(self) -> dict[str, Any]:
        """The layout as a model file stores it."""
        return {
            "classes": self.classes,
            "normalized": self.normalized,
            "columns": self.transform.to_json(),
            "reading": self.reading.to_json(),
            "schema": self.schema,
            "python_schema": self.python_schema,
            "before_format_4": self.before_format_4,
            "profile": self.profile and self.profile.to_json(),
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "TrainingLayout":
        """The inverse of `to_json`."""
        return TrainingLayout(
            Transform.from_json(stored["columns"]),
            stored["normalized"],
            stored["classes"],
            Reading.from_json(stored["reading"]),
            stored["schema"],
            stored["python_schema"],
            profile=Profile.from_json(stored["profile"]) if stored["profile"] else None,
            before_format_4=stored["before_format_4"],
        )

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


@contextmanager
def written_by(version: str, source: str) -> Iterator[None]:
    """Turn a failure to understand stored facts into a DataError that names the version that wrote them."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{source} was written by Steelyard {version}, and needs that version. "
            f"This is {VERSION}, which does not know something in it: {error}"
        ) from error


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
        cast = pa.array(values).cast(arrow_type(dtype))
        return pd.Series(pd.arrays.ArrowExtensionArray(cast), values.index).astype(dtype)
    except (pa.ArrowException, TypeError):
        return values


def arrow_type(dtype: Any) -> pa.DataType:
    """The Arrow type that holds the values of a pandas dtype."""
    return pa.array(pd.Series([], dtype=dtype)).type
