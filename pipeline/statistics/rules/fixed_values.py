"""Find categories that fix a number, such as a plan under which a fee is always 0."""

import numpy as np

from ..._utils.arrays import Positions
from ...preprocessing.rows import Rows
from ..levels import Levels
from .evidence import required_evidence
from .kinds import FixedValue

FEWEST_ROWS = 8  # of a level


def find_fixed_values(rows: Rows, columns: Positions, conditions: Positions) -> list[FixedValue]:
    """Return a rule for each pair of a condition column and a number column that some of its levels fix."""
    values = np.ascontiguousarray(rows.values[:, columns].T)
    present, found = ~np.isnan(values), []
    for by in conditions:
        levels = Levels.of_column(rows, by)
        if not (fixed := (low := levels.low(values)) == levels.high(values)).any():
            continue
        counts = levels.total(present)
        fixed &= (counts >= FEWEST_ROWS) & ~np.isnan(levels.names)
        least = required_evidence(len(columns) * len(conditions) * len(levels.names))
        for slot in np.flatnonzero(fixed.any(axis=1)):
            which, ordered = np.flatnonzero(fixed[slot]), np.sort(values[slot])
            value = low[slot, which]
            alike = np.searchsorted(ordered, value, "right") - np.searchsorted(ordered, value)
            which = which[(counts[slot, which] - 1) * np.log(present[slot].sum() / alike) >= least]
            if len(which):
                found.append(FixedValue(int(by), int(columns[slot]), levels.names[which], low[slot, which]))
    return found
