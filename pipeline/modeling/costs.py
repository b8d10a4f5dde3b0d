"""A cost that depends on the row: a miss costs the row's amount, as in the objective `cost:amount/5`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Floats
from ..blocks.frames import as_floats
from ..errors import SettingsError, suggestion
from ..io.names import find_column
from ..preprocessing.transform import Transform
from ..validation.roles import NUMBERS


@dataclass(frozen=True)
class RowCost:
    """Decides each row for the class whose expected cost is lowest."""

    column: str
    alarm: float  # the cost of a false alarm
    ordinary: int  # the class on which a wrong decision is a false alarm
    typical: float  # the amount of a row that has none: the median of the held-out rows

    def decisions(self, probabilities: Floats, amounts: Floats) -> Codes:
        """The class number of each row. Where costs tie, there is no alarm."""
        amounts = np.where(np.isnan(amounts), self.typical, amounts)
        saved = probabilities * amounts.clip(min=0)[:, None]
        saved[:, self.ordinary] = probabilities[:, self.ordinary] * self.alarm
        worth_an_alarm = saved.max(axis=1) > saved[:, self.ordinary]
        return np.where(worth_an_alarm, saved.argmax(axis=1), self.ordinary).astype(np.int32)


def cost_column(name: str, columns: Iterable[Any]) -> Any:
    """The table's own spelling of the column that a cost names. SettingsError if it has none."""
    columns = list(columns)
    found = find_column(name, columns)
    if found is None:
        raise SettingsError(
            f"The cost of a miss is to be read from {name!r}, but there is no such column. "
            f"{suggestion(name, columns)}"
        )
    return found


def amounts_in(frame: pd.DataFrame, name: str | None, scaled_by: Transform | None = None) -> Floats | None:
    """Each row's amount in the column's own units, with NaN where it has none. None if `name` is None.

    `scaled_by` is the transform that scaled the frame's numbers, as in a release.
    """
    if name is None:
        return None
    column = cost_column(name, frame.columns)
    for item in scaled_by.columns if scaled_by else ():
        if item.name == column and item.role in NUMBERS:
            return item.unscaled(frame[column])
    try:
        return as_floats(frame[column])
    except (TypeError, ValueError):
        raise SettingsError(
            f"The cost of a miss is to be read from {column!r}, which does not hold numbers. "
            "Name a column of amounts, or give one cost for all rows, such as cost:50."
        ) from None


def typical_amount(amounts: Floats | None) -> float:
    """The median of the known amounts, or 0 if there is none."""
    known = np.empty(0) if amounts is None else amounts[~np.isnan(amounts)]
    return float(np.median(known)) if len(known) else 0.0


def costs_of_misses(amounts: Floats) -> Floats:
    """What missing each row would lose. A refund loses nothing, and an unknown amount counts as typical."""
    return np.where(np.isnan(amounts), typical_amount(amounts), amounts).clip(min=0)
