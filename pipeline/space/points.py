"""Rows as the distance sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Codes, Floats, Mask, Positions
from .cells import stack


@dataclass(frozen=True)
class Points:
    """Scaled numbers without gaps, and category codes. Either may have no columns.

    The squared distance between two points is the sum of their numbers' squared differences, plus 1 for
    each code that differs. `numbers` is a SciPy CSR array when the user's table is sparse.
    """

    numbers: Floats
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Positions | Mask) -> "Points":
        return Points(self.numbers[rows], self.codes[rows])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        return Points(stack([part.numbers for part in parts]), np.concatenate([part.codes for part in parts]))
