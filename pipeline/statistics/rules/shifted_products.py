"""Find products after a scaler has moved their columns' zeros.

A product is a linear dependency between logarithms only if each column counts from its true zero. This
finds the zeros a, b and c of the common shapes `z - c = k (x - a) (y - b)^m` and `z - c = k (y - b)^2`, with
m being 1 or 2. Ratios, such as weight / height^2, are these solved for another column.

Multiplied out, each is a linear dependency between x y, the columns themselves, and at most y^2 and x y^2.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Positions
from .dependencies import SMALL_SAMPLE_ROWS, SPARE_ROWS, Part, are_typical, complete_parts, standardised
from .grids import ValueGrid

UNEXPLAINED = 0.03  # share of a product's size that rounding may leave unexplained
PROBES = 10  # random directions from which that share is estimated for all pairs at once
MAX_COMMONEST = 0.6  # share of a factor's rows that its commonest value may have
MAX_COLUMNS = 48
MAX_PAIRS = 16  # that are tried in one sample
LARGE_SAMPLE_ROWS = 128  # beyond one for each column
NEWTON_STEPS = 4


class ShiftedProduct(NamedTuple):
    """Columns whose distances from their `zeros`, to these `powers`, have a constant product."""

    columns: Positions
    powers: Floats
    zeros: Floats


class _Shape(NamedTuple):
    unexplained: float
    slots: list[int]  # z, x and y, or z and y for a square
    powers: list[int]


def shifted_products(values: Floats, grids: Sequence[ValueGrid]) -> Iterator[ShiftedProduct]:
    """Yield candidate products among the columns of `values`, which have these `grids`."""
    for part in map(_most_related, complete_parts(values)):
        if len(part.rows) < len(part.columns) + SMALL_SAMPLE_ROWS:
            continue
        tried = set()
        # A large sample sees through rounding, and a small one is likely to have no exception.
        for sample in [slice(-LARGE_SAMPLE_ROWS - len(part.columns), None), *part.small_samples()[:1]]:
            scores = standardised(part.scores[:, sample])[0]
            shapes = (
                shape for x, y in _pairs_with_explained_products(scores) for shape in _shapes(scores, x, y)
            )
            for _, slots, powers in sorted(shapes):
                if frozenset(zip(slots, powers, strict=True)) in tried:
                    continue
                tried.add(frozenset(zip(slots, powers, strict=True)))
                columns = part.columns[slots]
                cells = values[np.ix_(part.rows, columns)]
                zeros = _zeros(part.scores[slots], sample, powers[-1])
                zeros = cells.mean(axis=0) + part.deviations[slots] * zeros
                if np.isfinite(zeros).all():
                    snapped = map(_snapped, zeros, cells.T, (grids[column] for column in columns))
                    yield ShiftedProduct(columns, np.array(powers, float), np.array(list(snapped)))
                    # Rounding may have blurred the zeros by more than a step.
                    yield ShiftedProduct(columns, np.array(powers, float), zeros)


def _most_related(part: Part) -> Part:
    """A wide part with only the columns that the others explain best, as a product and its factors do."""
    if len(part.columns) <= MAX_COLUMNS:
        return part
    inverse = np.linalg.inv(part.scores @ part.scores.T / len(part.rows) + 1e-6 * np.eye(len(part.columns)))
    kept = np.sort(np.argsort(-inverse.diagonal(), stable=True)[:MAX_COLUMNS])
    return Part(part.rows, part.columns[kept], part.scores[kept], part.deviations[kept])


def _pairs_with_explained_products(scores: Floats) -> list[tuple[int, int]]:
    """The pairs for which x y is nearly a weighted sum of all columns, y^2 and x y^2, the best first.

    Projecting on a few probes that are orthogonal to all columns removes the columns from that sum.
    """
    width, rows = scores.shape
    probes = np.random.default_rng(0).normal(size=(rows, PROBES))
    probes -= probes.mean(axis=0)
    ridge = 1e-9 * rows * np.eye(width)  # the columns may be dependent
    probes -= scores.T @ np.linalg.solve(scores @ scores.T + ridge, scores @ probes)
    probes /= np.sqrt((probes**2).mean(axis=0).sum())

    squares = scores**2
    probed = scores * probes.T[:, None]  # shape (probes, x, rows)
    product = probed @ scores.T  # shape (probes, x, y)
    square = (squares @ probes).T[:, None]
    cubic = _without(probed @ squares.T, square)
    unexplained = (_without(_without(product, square), cubic) ** 2).sum(axis=0)
    np.fill_diagonal(unexplained, (square[:, 0] ** 2).sum(axis=0))
    shares = unexplained / np.maximum(squares @ squares.T, 1e-300)
    # Where a column is mostly one value, its products are mostly multiples of the other factor.
    varied = (scores == np.sort(scores)[:, [rows // 2]]).mean(axis=1) < MAX_COMMONEST
    x, y = np.nonzero((shares < UNEXPLAINED) & varied & varied[:, None])
    best = np.argsort(shares[x, y].round(6), stable=True)[:MAX_PAIRS]
    return list(zip(x[best].tolist(), y[best].tolist(), strict=True))


def _without(vectors: Floats, directions: Floats) -> Floats:
    """Vectors without their parts in some directions. Both run along the first axis."""
    slopes = (vectors * directions).sum(axis=0) / ((directions**2).sum(axis=0) + 1e-12)
    return np.asarray(vectors - slopes * directions)


def _shapes(scores: Floats, x: int, y: int) -> Iterator[_Shape]:
    """Yield the shapes that the product of two columns may be part of."""
    if len(np.unique(scores[x] * np.pi + scores[y])) < SPARE_ROWS:  # any function fits so few points
        return
    product = scores[x] * scores[y]
    terms = [np.ones(len(product)), scores[x], scores[y]]
    z, plain = _explaining_column(scores, product, terms)
    if plain < UNEXPLAINED:
        yield _Shape(plain, [z, y], [-1, 2]) if x == y else _Shape(plain, [z, x, y], [-1, 1, 1])
    if x != y and plain > 1e-9:
        z, squared = _explaining_column(scores, product, [*terms, scores[y] ** 2, product * scores[y]])
        if squared < min(UNEXPLAINED, plain / 2):
            yield _Shape(squared, [z, x, y], [-1, 1, 2])


def _explaining_column(scores: Floats, product: Floats, terms: list[Floats]) -> tuple[int, float]:
    """The column that best explains what the terms leave of a product, and the share that is still left."""
    basis = np.array(terms)
    others = np.vstack([scores, product])
    ridge = 1e-12 * len(product) * np.eye(len(basis))
    rests = others - np.linalg.solve(basis @ basis.T + ridge, basis @ others.T).T @ basis
    sizes = (rests**2).sum(axis=1)
    sizes[sizes < 1e-9 * len(product)] = np.inf  # the terms explain it alone
    unexplained = 1 - (rests[:-1] @ rests[-1]) ** 2 / sizes[-1] / sizes[:-1]
    return int(unexplained.argmin()), float(unexplained.min())


@np.errstate(all="ignore")
def _zeros(scores: Floats, sample: slice, power: int) -> Floats:
    """Fit the zeros of z, x and y, or of z and y. The `sample` of the rows has no exceptions."""
    zeros = np.zeros(len(scores))
    if len(scores) == 3:  # near the mean, a power is a straight line whose zero is that much closer
        zeros = _newton_step(scores[:, sample], zeros, 1)[0] * [1, 1, power]
    for _ in range(NEWTON_STEPS):
        zeros, factor = _newton_step(scores[:, sample], zeros, power)
    z, *x, y = scores - zeros[:, None]
    errors = z - factor * np.prod(x, axis=0) * y**power
    for _ in range(2 if np.isfinite(errors).all() else 0):
        zeros = _newton_step(scores[:, are_typical(errors)], zeros, power)[0]
    return zeros


def _newton_step(scores: Floats, zeros: Floats, power: int) -> tuple[Floats, float]:
    """Improve the zeros by a step of Gauss-Newton. Also returns the product's constant."""
    *x, y = scores[1:] - zeros[1:, None]
    other = np.prod(x, axis=0)  # 1 for a square
    derivatives = [y**power] * len(x) + [power * other * y ** (power - 1)]
    design = np.array([np.ones(len(y)), other * y**power, *derivatives])
    if not np.isfinite(design).all():
        return zeros, np.nan
    zero_of_z, factor, *moves = np.linalg.lstsq(design.T, scores[0])[0]
    return np.append(zero_of_z, zeros[1:] - np.array(moves) / factor), factor


def _snapped(zero: float, values: Floats, grid: ValueGrid) -> float:
    """A fitted zero, moved onto its column's grid, and onto the real value or 0 that it stands for."""
    zero = float(grid._replace(computed=False).round(np.array(zero)))
    choices = np.append(0, values)
    nearest = float(choices[np.abs(choices - zero).argmin()])
    return nearest if abs(nearest - zero) <= 100 * grid.noise else zero
