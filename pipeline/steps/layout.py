"""What new rows must be made to look like: the columns, dtypes and scaling of the training rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from ..io.kinds import kind_of
from ..io.parquet import NULLABLE
from ..io.reading import Reading
from ..preprocessing.transform import Column, Transform
from ..statistics.profile import Profile
from ..validation.schemas.load import schema_from_yaml
from ..validation.schemas.schema import Schema
from ..validation.values import plain_value, sort_values
from ..version import VERSION
from .units import scaling_of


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
