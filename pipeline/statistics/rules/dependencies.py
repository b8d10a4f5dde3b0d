"""Find small sets of columns that are linearly dependent, up to the noise that rounding adds."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Positions

MOST_ROWS = 1024
SPARE_ROWS = 8  # rows needed beyond one for each column, so that a perfect fit is no accident
MOST_TERMS = 64
MOST_PASSES = 8  # over different sets of complete rows
LOOSE = 0.02  # share of a column's variance that the others may leave unexplained
EXACT = 1e-11  # an unexplained share this small is floating-point error


class Dependency(NamedTuple):
    """Columns for which `coefficients @ row[columns]` is nearly constant.

    The most influential comes first.
    """

    columns: Positions
    coefficients: Floats


def dependencies(values: Floats, rounding: Floats | None) -> Iterator[Dependency]:
    """Yield candidate dependencies among the columns of `values`.

    `rounding` is the variance that rounding added to each cell. If it is None, any close fit is a candidate.
    """
    for rows, columns in _complete_parts(values):
        part = values.take(rows, axis=0).T[columns]  # a row for each column, which NumPy reduces faster
        unit = part.max(axis=1) - part.min(axis=1)
        part, columns, unit = part[unit > 0], columns[unit > 0], unit[unit > 0]
        if len(columns) < 2:
            continue
        part = (part - part.mean(axis=1, keepdims=True)) / unit[:, None]
        deviation = np.sqrt(np.einsum("ij,ij->i", part, part) / len(rows))
        unit, part = unit * deviation, (part / deviation[:, None]).T
        noise = np.ones(len(columns))
        if rounding is not None:
            noise = rounding[rows].mean(axis=0)[columns] / unit / unit + EXACT
        for involved in _dependent_sets(part.T @ part / len(part), noise, len(part)):
            fit = np.linalg.lstsq(part[:, involved[:-1]], part[:, involved[-1]])[0]
            weights = np.append(fit, -1)
            order = np.argsort(-np.abs(weights).round(6), stable=True)
            yield Dependency(columns[involved][order], (weights / unit[involved])[order])


def _complete_parts(values: Floats) -> Iterator[tuple[Positions, Positions]]:
    """Yield sets of rows and columns without missing values, until they cover the usable columns."""
    present = np.ascontiguousarray(np.isfinite(values).T)
    counts = np.count_nonzero(present, axis=1)
    waiting = counts >= SPARE_ROWS + 2
    for _ in range(MOST_PASSES):
        if not waiting.any():
            return
        rows = present[np.where(waiting, counts, 0).argmax()].nonzero()[0]
        complete = present.take(rows, axis=1)
        order = np.argsort(-np.count_nonzero(complete, axis=1), stable=True)
        complete = complete[order]
        for before, column in pairwise(complete):
            column &= before
        left = np.count_nonzero(complete, axis=1)
        width = np.count_nonzero((left == len(rows)) | (left > 2 * SPARE_ROWS + np.arange(len(order))))
        rows = rows[complete[width - 1]]
        waiting[order[:width]] = False
        yield rows[:: -(-len(rows) // MOST_ROWS)], np.sort(order[:width])


def _dependent_sets(correlations: Floats, noise: Floats, rows: int) -> Iterator[Positions]:
    """Regress each column on those before it, with a Cholesky factor that grows one column at a time."""
    size = len(correlations)
    if np.diag(np.linalg.inv(correlations + EXACT * np.eye(size))).max() < 1 / LOOSE:
        return
    basis: list[int] = []
    inverse = np.zeros((size, size))  # of the basis's Cholesky factor
    for column in range(size):
        known = inverse[: len(basis), : len(basis)]
        projection = known @ correlations[basis, column]
        residual, slopes = 1 - projection @ projection, projection @ known
        explained = residual < LOOSE * max(1, (slopes**2).max(initial=0))
        if explained and residual < 4 * (noise[column] + slopes**2 @ noise[basis]):
            strongest = np.argsort(-(slopes**2) / (known**2).sum(axis=0), stable=True)[:MOST_TERMS]
            yield _pruned(correlations, np.array(basis)[strongest], column, rows)
        if residual > EXACT and len(basis) < rows - SPARE_ROWS:
            inverse[len(basis), : len(basis) + 1] = np.append(-slopes, 1) / np.sqrt(residual)
            basis.append(column)


def _pruned(correlations: Floats, terms: Positions, column: int, rows: int) -> Positions:
    """Drop the terms that explain no more than chance would, by backward elimination. `column` comes last."""
    while len(terms) > 1:
        # Solved afresh: with nearly collinear terms, an updated inverse would let rounding errors decide.
        own = correlations[terms]
        solved = np.linalg.solve(own[:, terms], np.column_stack([np.eye(len(terms)), own[:, column]]))
        slopes = solved[:, -1]
        residual, gains = 1 - slopes @ own[:, column], slopes**2 / solved.diagonal()
        weakest = gains.argmin()
        if gains[weakest] > max(16 * residual / (rows - len(terms)), EXACT / 100):
            break
        terms = terms[np.arange(len(terms)) != weakest]
    return np.append(terms, column)
