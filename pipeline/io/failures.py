"""The table of validation failures, with one line for each failing cell, row or column."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Positions
from .kinds import TEXT

SHOWN = 12  # failures in a message
SHOWN_PER_RULE = 3


def make_failures(
    rows: Positions | None, column: object, values: Iterable[object], rule: str
) -> pd.DataFrame:
    """Build the failures of one rule in one column.

    `rows` are positions, counted from 0. None stands for a failure of the table as a whole, such as a missing
    column, which setting rows aside cannot fix. `column` is "" for a rule across columns.
    """
    shown = ["" if value is None or value is pd.NA or value != value else str(value) for value in values]
    found: dict[str, Any] = {"row": pd.array([None] * len(shown) if rows is None else rows, dtype="Int64")}
    texts = {"column": str(column), "value": shown, "rule": rule}
    return pd.DataFrame(
        found | {name: pd.Series(text, range(len(shown)), TEXT) for name, text in texts.items()}
    )


def join_failures(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join tables of failures, and sort them by row."""
    found = [part for part in parts if len(part)]
    if not found:
        return _none().copy(deep=False)
    return pd.concat(found).sort_values("row", kind="stable", na_position="first", ignore_index=True)


@cache
def _none() -> pd.DataFrame:
    return make_failures(np.empty(0, np.int64), "", [], "")


def describe_failures(found: pd.DataFrame, source: str) -> str:
    """Format a message of bounded length, with the count and first examples of each broken rule."""
    rules = found.groupby(["column", "rule"], sort=False)
    rows = found["row"].nunique()
    where = f" in {rows:,} row{'s' * (rows != 1)} (row 1 is the first below the header)" if rows else ""
    lines = [f"{source} has {len(found):,} failure{'s' * (len(found) != 1)}{where}:"]
    for number, ((column, rule), cases) in enumerate(rules):
        if number == SHOWN:
            lines.append(f"  and {rules.ngroups - SHOWN:,} more broken rules")
            break
        first = cases.head(SHOWN_PER_RULE)
        examples = ", ".join(filter(None, map(_example, first["row"], first["value"])))
        more = f" and {len(cases) - len(first):,} more" if len(cases) > len(first) else ""
        subject = f"column {column!r}" if column else "table"
        lines.append(f"  {subject}: {rule}" + (f": {examples}{more}" if examples else ""))
    return "\n".join(lines)


def _example(row: int, value: str) -> str:
    shown = repr(value if len(value) <= 40 else value[:37] + "...") if value else ""
    if pd.isna(row):
        return shown
    return f"row {row + 1} ({shown})" if shown else f"row {row + 1}"


def offset_rows(found: pd.DataFrame, start: int) -> pd.DataFrame:
    """Turn the rows of a block's failures into positions in the whole table."""
    return found.assign(row=found["row"] + start) if start and len(found) else found
