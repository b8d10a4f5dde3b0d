"""Serve one row without building a table, when training shows that it must be valid."""

from collections.abc import Callable, Mapping
from math import nan
from typing import Any

import pandas as pd

from ..errors import DataError
from ..preprocessing.transform import EXACT, Column
from ..validation.roles import NUMBERS
from .apply import ApplyOptions, apply_release
from .layout import TrainingLayout

UNUSUAL = object()


class RowServer:
    """Gives a dict the result that `apply_release` gives a table of that one row.

    A row is *ordinary* if each cell is a category that training has, or a number of training's type within
    its range. If the schema only has bounds and lists, such a row passes it, and is scaled at once. Every
    other row goes through `apply_release`, which alone parses text and refuses rows.
    """

    def __init__(self, like: TrainingLayout) -> None:
        schema = like.loaded_schema
        self.like, self.features = like, set(like.transform.features)
        self.ids = set(like.transform.named("id"))
        checked = (
            {name for f in schema.fields if f.rules for name in f.matches(pd.Index(like.dtypes))}
            if schema
            else ()
        )
        self.cells = {
            item.name: _cell_server(item, like, item.name in checked)
            for item in like.transform.columns
            if item.role != "id" and (schema is None or (schema.interpolation_safe and not schema.ordered))
        }

    def __call__(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """Validate and scale one row."""
        if not isinstance(row, Mapping):
            raise DataError(f"A row is a dict of column names and values, not {type(row).__name__}.")
        served = {name: serve(row[name]) for name, serve in self.cells.items() if name in row}
        complete = self.features <= served.keys() and len(served) + len(self.ids & row.keys()) == len(row)
        if complete and UNUSUAL not in served.values():
            return served
        table = apply_release(pd.DataFrame([dict(row)]), self.like, ApplyOptions()).table
        return {
            name: nan if pd.isna(value) is True else value
            for name, value in table.to_dict("records")[0].items()
        }


def _cell_server(item: Column, like: TrainingLayout, checked: bool) -> Callable[[Any], Any]:
    """A function that gives an ordinary cell's result, and `UNUSUAL` for any other cell."""
    if (levels := like.known(item)) is not None:
        known = {(type(level), level) for level in levels if item.kind != "date"}
        types = {kind for kind, _ in known}
        return lambda value: value if type(value) in types and (type(value), value) in known else UNUSUAL
    stored = {"int64": int, "Int64": int, "float64": float}.get(like.dtypes[item.name].name)
    if item.role not in NUMBERS:  # such as a group or a date, which is passed on as it is
        kind = None if checked else str if item.kind == "text" else stored
        return lambda value: value if type(value) is kind and _is_plain(value) else UNUSUAL
    low, high = item.bounds
    accepted = (int,) if item.kind == "integer" else (int, float)
    if item.low is None or not stored:
        return lambda value: UNUSUAL

    def serve(value: Any) -> Any:
        if type(value) in accepted and low <= value <= high:
            return item.scaled_number(value) if like.normalized else stored(value)
        return (
            nan if item.missing and (value is None or (type(value) is float and value != value)) else UNUSUAL
        )

    return serve


def _is_plain(value: Any) -> bool:
    return bool(value) if isinstance(value, str) else abs(value) < EXACT
