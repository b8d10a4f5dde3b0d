"""What follows every draw: the restoring stretch, clipping to the observed range, and rounding."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..space.cells import Cells
from .marks import Marks


class Stretch(NamedTuple):
    """`factor (value - pivot) + landing`, per column, in the columns' units."""

    pivot: Floats
    factor: Floats
    landing: Floats


@dataclass(frozen=True)
class Finish:
    low: Floats
    high: Floats
    whole: Mask
    marks: Marks
    stretch: Stretch | None = None

    def dice(self, values: Floats, random: np.random.Generator) -> Floats:
        """A uniform number for each cell that will be rounded: whole columns, then those with marks."""
        cells = Cells(values)
        whole = int(cells.by_column(self.whole).sum())
        return np.asarray(random.random(whole if cells.sparse else (len(values), whole + len(self.marks))))

    def stretched(self, values: Floats) -> Floats:
        if self.stretch:
            cells = Cells(values)
            cells.data -= cells.by_column(self.stretch.pivot)
            cells.data *= cells.by_column(self.stretch.factor)
            cells.data += cells.by_column(self.stretch.landing)
        return values

    def settled(self, values: Floats, dice: Floats) -> Floats:
        """Clipped, and rounded without bias: 2.3 becomes 3 three times in ten."""
        cells = Cells(values)
        np.maximum(cells.data, cells.by_column(self.low), out=cells.data)
        np.minimum(cells.data, cells.by_column(self.high), out=cells.data)
        if self.whole.any():
            whole = cells.by_column(self.whole) if cells.sparse else (slice(None), self.whole)
            exact = cells.data[whole]
            below = np.floor(exact)
            cells.data[whole] = below + (dice[..., : exact.shape[-1]] < exact - below)
        for die, (column, marks) in enumerate(self.marks.items(), -len(self.marks)):
            values[:, column] = _on_marks(np.array(values[:, column]), marks, dice[:, die])
        return values

    def __call__(self, values: Floats, dice: Floats) -> Floats:
        """Finish the values in place."""
        return self.settled(self.stretched(values), dice)


def _on_marks(values: Floats, marks: Floats, dice: Floats) -> Floats:
    below = np.searchsorted(marks[1:-1], values, side="right")
    rounded = marks[below + (dice * np.diff(marks)[below] < values - marks[below])]
    return np.where(np.isnan(values), np.nan, rounded)
