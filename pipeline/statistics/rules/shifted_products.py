"""Find products of two columns after a scaler has moved their zeros.

A product is a linear dependency between logarithms only if each column counts from its true zero. But
`z - c = k (x - a) (y - b)` is always a linear dependency between x, y, z and `x y`, which gives the zeros.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Positions
from .dependencies import SMALL_SAMPLE_ROWS, SPARE_ROWS, complete_parts, refined, standardised
from .grids import Grid

UNEXPLAINED = 1e-3  # share of a product's size that rounding may leave unexplained
PROBES = 6  # random directions from which that share is estimated for all pairs at once
MAX_PAIRS = 16  # that are tried in one sample


class ShiftedProduct(NamedTuple):
    """Columns whose distances from their `zeros`, to these `powers`, have a constant product."""

    columns: Positions
    powers: Floats
    zeros: Floats


def shifted_products(values: Floats, grids: Sequence[Grid]) -> Iterator[ShiftedProduct]:
    """Yield candidate products and squares among the columns of `values`, which have these `grids`."""
    for part in complete_parts(values):
        if len(part.rows) < len(part.columns) + SMALL_SAMPLE_ROWS:
            continue
        tried = set()
        for sample in part.small_samples()[:2] or [slice(None)]:
            scores = standardised(part.scores[:, sample])[0]
            for x, y in _pairs_with_explained_products(scores):
                z = None if (x, y) in tried else _product_column(scores, x, y)
                if z is None:
                    continue
                tried.add((x, y))
                columns = part.columns[[z, x] if x == y else [z, x, y]]
                cells = values[np.ix_(part.rows, columns)]
                zeros = _zeros(cells, sample)
                if np.isfinite(zeros).all():
                    snapped = map(_snapped, zeros, values.T[columns], (grids[c] for c in columns))
                    powers = [-1.0, 2.0] if x == y else [-1.0, 1.0, 1.0]
                    yield ShiftedProduct(columns, np.array(powers), np.array(list(snapped)))


def _pairs_with_explained_products(scores: Floats) -> list[tuple[int, int]]:
    """The pairs of columns whose product is nearly a weighted sum of all columns.

    Such a product is orthogonal to any vector that is orthogonal to the columns.
    """
    width, rows = scores.shape
    probes = np.random.default_rng(0).normal(size=(rows, PROBES))
    probes -= probes.mean(axis=0)
    ridge = 1e-9 * rows * np.eye(width)  # the columns may be dependent
    probes -= scores.T @ np.linalg.solve(scores @ scores.T + ridge, scores @ probes)
    probes /= np.sqrt((probes**2).mean(axis=0).sum())
    unexplained = sum(((scores * probe) @ scores.T) ** 2 for probe in probes.T)
    sizes = scores**2 @ (scores**2).T
    first, second = np.nonzero(np.triu(unexplained < UNEXPLAINED * sizes))
    return list(zip(first.tolist(), second.tolist(), strict=True))[:MAX_PAIRS]


def _product_column(scores: Floats, x: int, y: int) -> int | None:
    """The column that explains what the factors alone leave unexplained of their product, if any does."""
    if len(np.unique(scores[x] * np.pi + scores[y])) < SPARE_ROWS:  # any function fits so few points
        return None
    factors = np.vstack([np.ones(scores.shape[1]), scores[x], scores[y]]).T
    others = np.vstack([scores, scores[x] * scores[y]]).T
    rests = others - factors @ np.linalg.lstsq(factors, others)[0]
    sizes = (rests**2).sum(axis=0)
    usable = sizes > 1e-9 * len(rests)
    if not usable[-1]:
        return None
    explained = (rests[:, -1] @ rests[:, :-1]) ** 2 / sizes[-1] / np.where(usable, sizes, np.inf)[:-1]
    return int(explained.argmax()) if explained.max() > 1 - UNEXPLAINED else None


@np.errstate(all="ignore")
def _zeros(cells: Floats, sample: slice) -> Floats:
    """The zeros of z, x and y, or of z and x for a square. The `sample` of the rows has no exceptions."""
    scores, deviations = standardised(cells.T)
    terms = np.vstack([scores[1] * scores[-1], scores]).T
    centred = terms[sample] - terms[sample].mean(axis=0)
    rough = np.append(1, -np.linalg.lstsq(centred[:, 1:], centred[:, 0])[0])
    (_, of_z, *of_factors), constant = refined(terms, rough)
    # x y + p x + q y + r z = constant is (x + q) (y + p) = -r (z - (constant + p q) / r).
    p, q = of_factors if len(of_factors) == 2 else [of_factors[0] / 2] * 2
    zeros = np.array([(constant + p * q) / of_z, -q, -p])[: len(scores)]
    return np.asarray(cells.mean(axis=0) + deviations * zeros)


def _snapped(zero: float, values: Floats, grid: Grid) -> float:
    """A fitted zero, moved onto its column's grid, and onto the real value or 0 that it stands for."""
    zero = float(grid._replace(computed=False).round(np.array(zero)))
    choices = np.append(0, values)
    nearest = float(choices[np.nanargmin(np.abs(choices - zero))])
    return nearest if abs(nearest - zero) <= 100 * grid.noise else zero
