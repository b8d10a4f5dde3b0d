"""What happens to a point after a method has drawn it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._utils.arrays import Floats, Mask, Positions
from ..preprocessing.rows import MatrixView


class Postprocessor(Protocol):
    """Turns the points that a method drew into values for the table: by restoring, or just by rounding."""

    def __call__(
        self, drawn: Floats, base_rows: Positions, start: int, random: np.random.Generator
    ) -> Floats:
        """Finish one chunk, whose first row is the class's synthetic row number `start`."""

    def constrain(self, values: Floats, base_rows: Positions) -> Floats:
        """Make finished rows valid again after some of their cells were changed."""
        return values


@dataclass(frozen=True)
class Rounding(Postprocessor):
    """Clip to the training range, and round whole columns without bias: 2.3 becomes 3 three times in ten."""

    low: Floats
    high: Floats
    whole: Mask
    to_values: Callable[[Floats], Floats] | None  # from the units of the draw to the columns' own

    def __call__(
        self, drawn: Floats, base_rows: Positions, start: int, random: np.random.Generator
    ) -> Floats:
        cells = MatrixView(self.to_values(drawn) if self.to_values else drawn)
        np.maximum(cells.data, cells.by_column(self.low), out=cells.data)
        np.minimum(cells.data, cells.by_column(self.high), out=cells.data)
        if self.whole.any():
            whole = cells.by_column(self.whole) if cells.sparse else (slice(None), self.whole)
            exact = cells.data[whole]
            below = np.floor(exact)
            cells.data[whole] = below + (random.random(exact.shape) < exact - below)
        return cells.matrix  # type: ignore[no-any-return]
