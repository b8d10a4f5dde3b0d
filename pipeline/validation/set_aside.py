"""Set invalid rows aside, with their reasons, instead of refusing the whole table."""

from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import mask_of
from ..blocks.frames import Frames, collect
from ..io.kinds import TEXT
from .table_checks import raise_if_invalid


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
