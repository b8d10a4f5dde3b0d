"""Checks of a whole table: its schema, unique keys across blocks, and finite numbers."""

from collections.abc import Collection, Mapping, Sequence
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import mask_of
from ..blocks.column_arrays import Ranges, column_ranges
from ..blocks.frames import Frames, as_floats, collect
from ..blocks.table import Table
from ..errors import DataError, SettingsError, listing
from ..io.failures import describe_failures, join_failures, make_failures, offset_rows
from ..io.kinds import TEXT, number_columns
from ..io.names import find_column
from .identity import row_hashes
from .schemas.schema import Schema

PROBED_ROWS = 2000
LARGEST = 1e150  # squares of differences must not overflow


def schema_failures(table: Frames, schema: Schema, without: Collection[Any] = ()) -> pd.DataFrame:
    """Check every block against a schema, ignoring the columns in `without`.

    A check in the user's own code is shown the whole table at once. If the table is streamed and the check
    needs that, it is refused.
    """
    if schema.custom and table.in_memory is None:
        if not table.is_streamed:
            table = Table.of(collect(table))
        elif checks := schema.aggregating(table.first.iloc[:PROBED_ROWS], without):
            raise SettingsError(
                f"In {schema.name}, the check {listing(checks)} looks at many rows at once, and the dask "
                "engine could show it only one block at a time. Make it give a verdict on each row by "
                "itself, or use the local engine."
            )
    parts = list(
        table.map(
            lambda frame, start: offset_rows(schema.check(frame, without), start), description="Validating"
        )
    )
    for key in schema.unique:
        names = [find_column(name, table.first.columns) for name in key]
        if None not in names and not set(names) & set(without):
            parts.append(_uniqueness_failures(table, names))
    return join_failures(parts).drop_duplicates(ignore_index=True)


def _uniqueness_failures(table: Frames, names: Sequence[Any]) -> pd.DataFrame:
    """Find the rows that repeat an earlier row's key. Only rows with equal hashes are read into memory."""
    digests = row_hashes(table, names)
    ordered = np.sort(digests)
    suspect = np.isin(digests, ordered[1:][ordered[1:] == ordered[:-1]])
    keys = collect(table, suspect, names)
    repeated = (keys.duplicated() & keys.notna().all(axis=1)).to_numpy()
    values = [", ".join(map(str, key)) for key in keys[repeated].itertuples(index=False)]
    rows = np.flatnonzero(suspect)[repeated]
    return make_failures(rows, ", ".join(map(str, names)), values, "must be unique")


def infinity_failures(table: Frames, ranges: Mapping[Any, Ranges]) -> pd.DataFrame:
    """Find the numbers that are infinite, or so large that distances would overflow."""
    names = [name for name, found in ranges.items() if found.low <= -LARGEST or found.high >= LARGEST]

    def find(frame: pd.DataFrame, start: int) -> pd.DataFrame:
        parts = []
        for name in names:
            values = as_floats(frame[name])
            rows = np.flatnonzero(np.abs(values) >= LARGEST)
            parts.append(
                make_failures(rows + start, name, values[rows], f"must be finite, within ±{LARGEST:g}")
            )
        return join_failures(parts)

    return join_failures(list(table.map(find, columns=names)) if names else [])


class InvalidRowsError(DataError):
    """Some rows are invalid. The message shows the first failures, and `failures` has them all."""

    def __init__(self, message: str, failures: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.failures = failures


def find_failures(
    table: Frames,
    unread: pd.DataFrame,
    schema: Schema | None,
    without: Collection[Any] = (),
    target: Any = None,
) -> tuple[pd.DataFrame, dict[Any, Ranges]]:
    """Return every failure of an opened table, and the ranges of its number columns.

    `unread` has the failures from reading the table, and `without` the columns that the schema ignores.
    """
    numbers = [name for name in number_columns(table.first) if name != target]
    ranges = column_ranges(table, numbers, np.ones(len(table), bool)).by_name(numbers)
    failures = join_failures([unread, infinity_failures(table, ranges)])
    if schema:
        failures = merge_failures(failures, schema_failures(table, schema, without))
    return failures, ranges


def merge_failures(known: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    """Join two tables of failures, keeping only the `known` failure of a cell that is in both."""
    if len(known) and len(more):
        cells = ["row", "column"]
        more = more[~pd.MultiIndex.from_frame(more[cells]).isin(pd.MultiIndex.from_frame(known[cells]))]
    return join_failures([known, more])


def raise_if_invalid(failures: pd.DataFrame, source: str, remedy: str) -> None:
    """Raise InvalidRowsError if there are any failures."""
    if len(failures):
        raise InvalidRowsError(f"{describe_failures(failures, source)}\n{remedy}", failures)


# Set invalid rows aside, with their reasons, instead of refusing the whole table.


def set_aside_reasons(found: pd.DataFrame) -> "pd.Series[Any]":
    """Why each set-aside row is invalid, indexed by its position."""
    text = (
        found["column"] + ": " + found["rule"] + (" (" + found["value"] + ")").where(found["value"] != "", "")
    )
    return text.str.removeprefix(": ").groupby(found["row"]).agg("; ".join)


def set_aside_rows(table: Frames, failures: pd.DataFrame) -> pd.DataFrame:
    """The invalid rows after their row number and reasons, with failing cells as they were written."""
    why = set_aside_reasons(failures)
    positions = why.index.to_numpy(np.int64)
    rows = collect(table, mask_of(len(table), positions)).set_axis(positions)
    for name in rows.columns:
        cells = failures[(failures["column"] == str(name)) & (failures["value"] != "")]
        if len(cells):
            written = cells.drop_duplicates("row").set_index("row")["value"]
            rows[name] = rows[name].astype(TEXT).fillna(written.set_axis(written.index.astype(np.int64)))
    front = pd.DataFrame({"input_row": positions + 1, "reasons": why.to_numpy()}, index=positions)
    front.columns = [f"steelyard_{name}" if name in rows else name for name in front.columns]
    return pd.concat([front, rows], axis=1).reset_index(drop=True)


def check_set_aside(failures: pd.DataFrame, rows: int, allowed: float, source: str) -> str:
    """Return a note on the rows that are set aside, or raise if there are more than `allowed`."""
    count = failures["row"].nunique()
    if failures["row"].hasnans:
        raise_if_invalid(failures, source, "Fix the table or the schema.")
    if count > allowed * rows + 1e-9:
        enough = Context(prec=2, rounding=ROUND_CEILING).divide(count, rows)
        remedy = f"Fix these rows, or let them be left out with set_aside: {enough:f} (--set-aside)."
        raise_if_invalid(failures, source, remedy)
    return f"{count:,} invalid row{'s were' if count > 1 else ' was'} set aside."
