"""The ways of drawing a point that several methods share."""

import numpy as np

from .._utils.arrays import Floats, Positions, take_rows
from ..preprocessing.matrix_view import MatrixView
from .minority import Draw, Minority


def has_missing(values: Floats) -> bool:
    """Whether a matrix has any NaN."""
    return bool(np.isnan(MatrixView(values).data).any())


def interpolate(start: Floats, end: Floats, u: Floats, missing: bool) -> Floats:
    """Compute `start + u (end - start)`, overwriting `end`. Where only `end` is missing, `start` is kept."""
    end -= start
    step = MatrixView(end)
    step.data *= step.by_row(u)
    if missing:
        np.copyto(end, 0.0, where=np.isnan(end))
    end += start
    return end


def along_line(minority: Minority, partners: Positions, reach: Floats | None = None) -> Draw:
    """SMOTE's step, `x + u (n - x)`, with n one of the base row's `partners`. Short lists are padded with -1.

    `reach` multiplies u for each base row.
    """
    values, missing = minority.values, has_missing(minority.values)
    choices = (partners >= 0).sum(axis=1)

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        which, u = random.random((2, len(base_rows)))
        chosen = partners[base_rows, (which * choices[base_rows]).astype(np.int64)]
        u = u if reach is None else u * reach[base_rows]
        return interpolate(take_rows(values, base_rows), take_rows(values, chosen), u, missing), [chosen]

    return draw


def in_triangle(minority: Minority) -> Draw:
    """Random-SMOTE's step: `t = a + u1 (b - a)`, then `x + u2 (t - x)`, with a and b two other rows."""
    values, missing, size = minority.values, has_missing(minority.values), len(minority)
    if size == 2:
        minority.note("it has 2 rows, so new rows lie on the line between them")

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        first = random.integers(size - 1, size=len(base_rows))
        second = (first + 1 + random.integers(max(size - 2, 1), size=len(base_rows))) % (size - 1)
        a, b = (base_rows + 1 + first) % size, (base_rows + 1 + second) % size
        u1, u2 = random.random((2, len(base_rows)))
        start, end = take_rows(values, a), take_rows(values, b)
        if missing:
            np.copyto(start, end, where=np.isnan(start))
        return interpolate(take_rows(values, base_rows), interpolate(start, end, u1, missing), u2, missing), [
            a,
            b,
        ]

    return draw
