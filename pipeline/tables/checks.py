"""Checks over a whole table: the schema on every block, uniqueness across blocks, and finite numbers."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..blocks.frames import Frames, collect, hashes
from ..blocks.table import Table
from ..errors import SettingsError, listing
from . import failures as failing
from .cells import find_column

if TYPE_CHECKING:
    from ..space.panels import Ranges
    from .schemas.schema import Schema

PROBED_ROWS = 2000
LARGEST = 1e150  # squares of differences must not overflow


def shifted(found: pd.DataFrame, start: int) -> pd.DataFrame:
    """A block's failures, with rows counted from the top of the table."""
    return found.assign(row=found["row"] + start) if start and len(found) else found


def against_schema(table: Frames, schema: "Schema", without: Collection[Any] = ()) -> pd.DataFrame:
    """A check of the user's own sees the whole table, or is refused if it must and the table streams."""
    if schema.custom and table.held is None:
        if not table.streams:
            table = Table.of(collect(table))
        elif checks := schema.aggregating(table.first.iloc[:PROBED_ROWS], without):
            raise SettingsError(
                f"In {schema.name}, the check {listing(checks)} looks at many rows at once, and the dask "
                "engine could show it only one block at a time. Make it give a verdict on each row by "
                "itself, or use the local engine."
            )
    parts = list(
        table.map(lambda frame, start: shifted(schema.check(frame, without), start), doing="Validating")
    )
    for key in schema.unique:
        names = [find_column(name, table.first.columns) for name in key]
        if None not in names and not set(names) & set(without):
            parts.append(_repeats(table, names))
    return failing.collect(parts).drop_duplicates(ignore_index=True)


def _repeats(table: Frames, names: Sequence[Any]) -> pd.DataFrame:
    """Rows that repeat an earlier row's key. Only rows whose hashes collide are brought together."""
    digests = hashes(table, names)
    ordered = np.sort(digests)
    suspect = np.isin(digests, ordered[1:][ordered[1:] == ordered[:-1]])
    keys = collect(table, suspect, names)
    repeated = (keys.duplicated() & keys.notna().all(axis=1)).to_numpy()
    values = [", ".join(map(str, key)) for key in keys[repeated].itertuples(index=False)]
    rows = np.flatnonzero(suspect)[repeated]
    return failing.failures(rows, ", ".join(map(str, names)), values, "must be unique")


def infinite(table: Frames, ranges: Mapping[Any, "Ranges"]) -> pd.DataFrame:
    names = [name for name, found in ranges.items() if found.low <= -LARGEST or found.high >= LARGEST]

    def find(frame: pd.DataFrame, start: int) -> pd.DataFrame:
        parts = []
        for name in names:
            values = frame[name].to_numpy(np.float64, na_value=np.nan)
            rows = np.flatnonzero(np.abs(values) >= LARGEST)
            parts.append(
                failing.failures(rows + start, name, values[rows], f"must be finite, within ±{LARGEST:g}")
            )
        return failing.collect(parts)

    return failing.collect(list(table.map(find, columns=names)) if names else [])
