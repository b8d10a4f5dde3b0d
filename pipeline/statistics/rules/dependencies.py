"""Find small sets of columns that are linearly dependent, up to the noise that rounding adds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Positions
from .evidence import MAX_EXCEPTIONS

MAX_ROWS = 1024
SPARE_ROWS = 8  # rows needed beyond one for each column, so that a perfect fit is no accident
MAX_TERMS = 64
MAX_PARTS = 8  # different sets of complete rows that are searched
# One exception hides a dependency from a regression, so a few small samples are searched too.
SMALL_SAMPLES = 3
SMALL_SAMPLE_ROWS = 32  # beyond one for each column
MAX_MISFITS = 16  # dependencies of a small sample alone, after which its search ends
LOOSE = 0.02  # share of a column's variance that the others may leave unexplained
EXACT = 1e-11  # an unexplained share this small is floating-point error
RIDGE = EXACT / 1000  # rounding errors can let a term in that the others explain exactly
COARSEST = 1e6  # steps, in deviations: the logarithm of a value near 0 is rounded by any amount
NOISE_MARGIN = 4  # times the variance from rounding, which a dependency may leave unexplained
MIN_F_STATISTIC = 16  # of a term that explains more than chance would


class Dependency(NamedTuple):
    """Columns for which `coefficients @ row[columns]` is nearly constant.

    The most influential comes first, or among equals the last in the table.
    """

    columns: Positions
    coefficients: Floats


class Part(NamedTuple):
    """Rows and columns of a matrix that have no missing values."""

    rows: Positions
    columns: Positions
    scores: Floats  # the cells, standardised; shape (columns, rows)
    deviations: Floats  # of the columns, by which they were divided

    def small_samples(self) -> list[slice]:
        """Disjoint samples of the rows, of which one is likely to be free of exceptions."""
        size = len(self.columns) + SMALL_SAMPLE_ROWS
        count = min(len(self.rows) // size, SMALL_SAMPLES)
        if count < 2 or MAX_EXCEPTIONS * len(self.rows) < 1:
            return []
        return [slice(number * size, (number + 1) * size) for number in range(count)]


def complete_parts(values: Floats) -> Iterator[Part]:
    """Yield parts without missing values or constant columns, until they cover the usable columns."""
    present = np.ascontiguousarray(np.isfinite(values).T)
    counts = np.count_nonzero(present, axis=1)
    waiting = counts >= SPARE_ROWS + 2
    for _ in range(MAX_PARTS):
        if not waiting.any():
            return
        # Start from the rows of the fullest waiting column, and add columns while enough rows are left.
        rows = np.flatnonzero(present[np.where(waiting, counts, 0).argmax()])
        complete = present.take(rows, axis=1)
        order = np.argsort(-np.count_nonzero(complete, axis=1), stable=True)
        complete = np.logical_and.accumulate(complete[order])
        left = np.count_nonzero(complete, axis=1)
        width = np.count_nonzero((left == len(rows)) | (left > 2 * SPARE_ROWS + np.arange(len(order))))
        waiting[order[:width]] = False
        rows = rows[complete[width - 1]][:MAX_ROWS]
        columns = np.sort(order[:width])
        scores, deviations = standardised(values.T[columns, : rows[-1] + 1].take(rows, axis=1))
        varying = deviations > 0
        if varying.sum() >= 2:
            yield Part(rows, columns[varying], scores[varying], deviations[varying])


def standardised(cells: Floats) -> tuple[Floats, Floats]:
    """Each row of `cells` with mean 0 and deviation 1, and its deviation. A constant one becomes zeros."""
    ranges = cells.max(axis=1) - cells.min(axis=1)
    divisors = np.where(ranges > 0, ranges, np.inf)  # dividing first keeps the squares from overflowing
    scaled = (cells - cells.mean(axis=1, keepdims=True)) / divisors[:, None]
    deviations = np.sqrt(np.einsum("ij,ij->i", scaled, scaled) / cells.shape[1])
    return scaled / np.where(deviations > 0, deviations, 1)[:, None], deviations * ranges


def dependencies(values: Floats, steps: Floats | None, with_exceptions: bool = False) -> Iterator[Dependency]:
    """Yield candidate dependencies among the columns of `values`.

    `steps` has the step to which each cell was rounded. If it is None, any close fit is a candidate.
    Those that have a few exceptions are sought only `with_exceptions`.
    """
    for part in complete_parts(values):
        noise = np.ones(len(part.columns))
        samples = [slice(None)]
        if steps is not None:
            relative_steps = np.minimum(steps[part.rows][:, part.columns] / part.deviations, COARSEST)
            noise = (relative_steps**2).mean(axis=0) / 12  # the variance of a uniform error
        if with_exceptions:
            samples += part.small_samples()
        for sample in samples:
            scores, deviations = standardised(part.scores[:, sample])
            slots = np.flatnonzero(deviations > 0)
            scores = scores[slots]
            correlations = scores @ scores.T / scores.shape[1]
            own_noise = noise[slots] / deviations[slots] ** 2 + EXACT
            misfits = 0
            for involved, weights in _dependent_sets(correlations, own_noise, scores.shape[1]):
                found = slots[involved]
                coefficients = weights / deviations[found]
                if sample.stop and not _fits_most_rows(coefficients, part.scores[found], noise[found]):
                    misfits += 1
                    if misfits == MAX_MISFITS:
                        break
                    continue
                order = np.lexsort((-found, -np.abs(coefficients).round(4)))
                yield Dependency(part.columns[found][order], (coefficients / part.deviations[found])[order])


def _fits_most_rows(coefficients: Floats, scores: Floats, noise: Floats) -> bool:
    """Whether a dependency of a small sample is one of the other rows too."""
    errors = coefficients @ scores
    errors -= middle(errors)
    allowed = 10 * np.sqrt(coefficients**2 @ (noise + EXACT))
    return bool(np.mean(np.abs(errors) > allowed) <= 2 * MAX_EXCEPTIONS)


def _dependent_sets(correlations: Floats, noise: Floats, rows: int) -> Iterator[tuple[Positions, Floats]]:
    """Yield dependent columns with their weights, the explained column last.

    Each column is regressed on those before it, with a Cholesky factor that grows one column at a time.
    """
    # The diagonal of the inverse is 1 over the share of each column that all the others leave unexplained.
    inverse = np.linalg.inv(correlations + EXACT * np.eye(len(correlations)))
    involved = np.flatnonzero(inverse.diagonal() < NOISE_MARGIN * inverse**2 @ noise)
    if inverse.diagonal()[involved].max(initial=0) < 1 / LOOSE:
        return
    basis: list[int] = []
    inverse_factor = np.zeros((len(involved), len(involved)))  # of the basis's correlations
    for column in involved.tolist():
        known = inverse_factor[: len(basis), : len(basis)]
        projection = known @ correlations[basis, column]
        residual = 1 - projection @ projection
        slopes = projection @ known
        explained = residual < LOOSE * max(1, (slopes**2).max(initial=0))
        if explained and residual < NOISE_MARGIN * (noise[column] + slopes**2 @ noise[basis]):
            gains = slopes**2 / (known**2).sum(axis=0)
            strongest = np.array(basis)[np.argsort(-gains, stable=True)[:MAX_TERMS]]
            yield _pruned(correlations, strongest, column, rows)
        if residual > EXACT and len(basis) < rows - SPARE_ROWS:
            inverse_factor[len(basis), : len(basis) + 1] = np.append(-slopes, 1) / np.sqrt(residual)
            basis.append(column)


def _pruned(correlations: Floats, terms: Positions, column: int, rows: int) -> tuple[Positions, Floats]:
    """Drop the terms that explain no more than chance would, by backward elimination.

    Several are dropped at a time, and fewer if that turns out to lose something.
    """
    slopes, residual, gains = _regression(correlations, terms, column)
    batch = len(terms) - 1
    while batch:
        negligible = max(MIN_F_STATISTIC * residual / (rows - len(terms)), EXACT / 100)
        batch = min(batch, int((gains <= negligible).sum()), len(terms) - 1)
        if not batch:
            break
        fewer = np.delete(terms, np.argsort(gains, stable=True)[:batch])
        trial = _regression(correlations, fewer, column)
        if batch > 1 and trial[1] - residual > negligible * (1 + batch / 8):
            batch //= 2
        else:
            terms = fewer
            slopes, residual, gains = trial
    return np.append(terms, column), np.append(slopes, -1)


def _regression(correlations: Floats, terms: Positions, column: int) -> tuple[Floats, float, Floats]:
    """A column's slopes on the terms, the share left unexplained, and what each term alone explains."""
    own = correlations[terms]
    identity = np.eye(len(terms))
    solved = np.linalg.solve(own[:, terms] + RIDGE * identity, np.column_stack([identity, own[:, column]]))
    slopes = solved[:, -1]
    return slopes, float(1 - slopes @ own[:, column]), slopes**2 / solved.diagonal()


def refined(cells: Floats, coefficients: Floats) -> tuple[Floats, float]:
    """Fit a dependency again on all the rows of `cells` that are no exceptions to it.

    Returns the coefficients, of which the first is as given, and the constant that they add up to.
    """
    errors = cells @ coefficients
    cells = cells[are_typical(errors)]
    means = cells.mean(axis=0)
    scores, deviations = standardised(cells[:, 1:].T)
    # Fitting the errors, rather than the column, loses no digits.
    errors = (cells - means) @ coefficients
    change = np.linalg.lstsq(scores @ scores.T, scores @ errors)[0]
    coefficients = coefficients - np.append(0, change / np.where(deviations > 0, deviations, np.inf))
    return coefficients, float(means @ coefficients)


def are_typical(errors: Floats) -> Positions:
    """The rows whose errors are not far beyond those of nearly all others."""
    distances = np.abs(errors - middle(errors))
    rank = len(errors) - 1 - int(2 * MAX_EXCEPTIONS * len(errors))
    return np.flatnonzero(distances <= 2 * np.partition(distances, rank)[rank])


def middle(values: Floats) -> float:
    """The median, or the upper of the two middle values, without the overhead of `np.median`."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
