"""The ways of drawing a point that several methods share."""

import numpy as np

from ..arrays import Floats, Positions
from ..space.cells import Cells, is_sparse
from .minority import Draw, Minority


def pick(values: Floats, rows: Positions) -> Floats:
    """A fresh copy of some rows."""
    return values[rows] if is_sparse(values) else values.take(rows, axis=0)


def has_gaps(values: Floats) -> bool:
    return bool(np.isnan(Cells(values).data).any())


def between(start: Floats, end: Floats, u: Floats, gaps: bool) -> Floats:
    """`start + u (end - start)`, overwriting `end`. Where only `end` has a gap, `start` stays."""
    end -= start
    step = Cells(end)
    step.data *= step.by_row(u)
    if gaps:
        np.copyto(end, 0.0, where=np.isnan(end))
    end += start
    return end


def along_line(minority: Minority, partners: Positions, reach: Floats | None = None) -> Draw:
    """SMOTE's step, `x + u (n - x)`, with n one of the seed's `partners`; -1 pads a short list.

    `reach` multiplies u for each seed.
    """
    values, gaps = minority.values, has_gaps(minority.values)
    choices = (partners >= 0).sum(axis=1)

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        which, u = random.random((2, len(seeds)))
        chosen = partners[seeds, (which * choices[seeds]).astype(np.int64)]
        u = u if reach is None else u * reach[seeds]
        return between(pick(values, seeds), pick(values, chosen), u, gaps), [chosen]

    return draw


def in_triangle(minority: Minority) -> Draw:
    """Random-SMOTE's step: `t = a + u1 (b - a)`, then `x + u2 (t - x)`, with a and b two other rows."""
    values, gaps, size = minority.values, has_gaps(minority.values), len(minority)
    if size == 2:
        minority.note("it has 2 rows, so new rows lie on the line between them")

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        first = random.integers(size - 1, size=len(seeds))
        second = (first + 1 + random.integers(max(size - 2, 1), size=len(seeds))) % (size - 1)
        a, b = (seeds + 1 + first) % size, (seeds + 1 + second) % size
        u1, u2 = random.random((2, len(seeds)))
        start, end = pick(values, a), pick(values, b)
        if gaps:
            np.copyto(start, end, where=np.isnan(start))
        return between(pick(values, seeds), between(start, end, u1, gaps), u2, gaps), [a, b]

    return draw
