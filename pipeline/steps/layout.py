"""What new rows must be made to look like: the columns, dtypes and scaling of the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..io.kinds import kind_of
from ..io.parquet import NULLABLE
from ..io.reading import Reading
from ..preprocessing.transform import Column, Transform
from ..statistics.profile import Profile
from ..validation.schemas.load import schema_from_yaml
from ..validation.schemas.schema import Schema
from ..validation.values import plain_value, sort_values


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
    profile: Profile | None = None  # of the real training rows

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
            "profile": self.profile and self.profile.to_json(),
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "TrainingLayout":
        """The inverse of `to_json`.

        Models of version 0.2.0 and earlier have no reading, schema or profile.
        """
        transform = Transform.from_json(stored["transform"])
        reading = Reading.from_json(stored.get("reading", {}))
        schemas = stored.get("schema"), stored.get("python_schema", False)
        profile = Profile.from_json(stored["profile"]) if stored.get("profile") else None
        return TrainingLayout(
            transform, stored["scaled"], stored["classes"], reading, *schemas, profile=profile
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
