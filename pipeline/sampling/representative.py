"""Draw a random sample of a class that keeps its centre, variance and shape.

A plain sample misses the centre by about spread / sqrt(size), which is often more than the check allows. So a
few kept rows are swapped for dropped ones, each swap being the one that most reduces the sample's errors.
"""

from functools import reduce
from typing import Any

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse, mask_of, safe_divide
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Rows
from ..preprocessing.scaler import Scaler
from ..settings import CheckSettings
from ..statistics.moments import Moments, class_moments

POOL = 1024  # kept rows, and dropped rows, that may be swapped
WIDEST = 64  # number columns, and levels, that are matched one by one: those that vary most
NEAREST_CLASSES = 8  # whose distances are matched
TRIED = 24  # kept rows that are tried in each swap
CLOSE_ENOUGH = 0.3  # of the check's default tolerances, over all errors together
ROUNDS, MOST_SWAPS, MOST_MISSES = 4, 200, 6


def representative_rows(
    dataset: EncodedDataset, label: int, size: int, random: np.random.Generator
) -> Positions:
    """The positions of `size` rows of a class."""
    shuffled = random.permutation(np.flatnonzero(dataset.labels == label))
    if not dataset.width:
        return shuffled[:size]
    pool = np.sort(shuffled[max(size - POOL, 0) : size + POOL])
    rows, inside = dataset.rows(pool), np.isin(pool, shuffled[:size])
    settled = shuffled[: max(size - POOL, 0)]  # kept in any case
    others = dataset.without(np.flatnonzero(~mask_of(len(dataset.labels), settled)))
    base = class_moments(others)[label] if len(settled) else None
    errors = _Errors(dataset, label, rows)
    for _ in range(ROUNDS):  # the swaps assume that errors add up, so the true ones are measured again
        moments = Moments.of(rows.take(np.flatnonzero(inside)), dataset.scaler, overwrite=True)
        error = errors.measured(moments + base if base else moments, inside, size)
        if not _swap(errors.by_row / size, inside, error, random):
            break
    return np.append(settled, pool[inside])


class _Errors:
    """How far a sample is from its class, in units of the check's tolerances.

    `by_row` has each pooled row's part in each error: a sample's errors are about the means of its rows'.
    """

    def __init__(self, dataset: EncodedDataset, label: int, rows: Rows) -> None:
        check, moments = CheckSettings(), class_moments(dataset)
        self.own, self.centre = moments[label], np.nan_to_num(moments[label].centre)
        spread = np.sqrt(reduce(Moments.__add__, moments).variances.sum())
        self.steps = np.nan_to_num(
            [self.own.centre - other.centre for other in moments if other is not self.own]
        )
        self.steps = self.steps[
            np.argsort(np.linalg.norm(self.steps, axis=1), kind="stable")[:NEAREST_CLASSES]
        ]
        self.distances = np.linalg.norm(self.steps, axis=1)
        self.allowed = np.maximum(check.distance_tolerance * self.distances, check.spread_tolerance * spread)
        self.total = max(self.own.variances.sum(), 1e-300)
        shares = np.concatenate([np.empty(0), *self.own.shares])
        variances = np.append(self.own.variances[: rows.shape[1]], shares * (1 - shares) / 2)
        self.widest = np.sort(np.argsort(-variances.round(12), kind="stable")[: 2 * WIDEST])
        self.shift = check.distance_tolerance * np.sqrt(self.total)

        cells = _cells(rows, dataset.scaler, self.centre)
        directions = safe_divide(self.steps, self.distances[:, None]).T
        chosen = cells[:, self.widest].toarray() if is_sparse(cells) else cells[:, self.widest]
        squares = (cells * cells).sum(axis=1) - 2 * cells @ self.centre + self.centre @ self.centre
        numbers = chosen[:, self.widest < rows.shape[1]][:, :WIDEST]
        below = (numbers[:, None] <= np.quantile(numbers, [0.25, 0.5, 0.75], axis=0)).reshape(len(rows), -1)
        self.shape = (
            (below - below.mean(axis=0)) / check.distribution_tolerance / np.sqrt(below.shape[1] or 1)
        )
        self.by_row = np.column_stack(
            [
                cells @ directions / self.allowed,
                squares / self.total / check.variance_tolerance,
                chosen / self.shift,
                self.shape,
            ]
        )

    def measured(self, sample: Moments, inside: Mask, size: int) -> Floats:
        """A sample's true errors, in the order of the columns of `by_row`."""
        moved = np.nan_to_num(sample.centre - self.own.centre)
        distances = (np.linalg.norm(self.steps + moved, axis=1) - self.distances) / self.allowed
        variance = (sample.variances.sum() - self.own.variances.sum()) / self.total
        shape = self.shape[inside].sum(axis=0) / size
        errors = (
            distances,
            [variance / CheckSettings().variance_tolerance],
            moved[self.widest] / self.shift,
            shape,
        )
        return np.concatenate(errors).round(9)  # so that the engines' rounding errors change no swap


def _cells(rows: Rows, scaler: Scaler, centre: Floats) -> Any:
    """The rows in the space of `Moments.centre`, with missing numbers at the centre."""
    numbers = scaler.scaled(rows.values)
    if is_sparse(numbers):
        return numbers
    numbers = np.where(np.isnan(numbers), centre[: numbers.shape[1]], numbers)
    if not len(scaler.levels):
        return numbers
    from scipy.sparse import csr_array, hstack

    row, column = np.nonzero(rows.codes >= 0)
    places = row, (np.cumsum(scaler.levels) - scaler.levels)[column] + rows.codes[row, column]
    indicators = csr_array((np.full(len(row), np.sqrt(0.5)), places), (len(rows), scaler.levels.sum()))
    return hstack([csr_array(numbers), indicators], format="csr")


def _swap(by_row: Floats, inside: Mask, error: Floats, random: np.random.Generator) -> int:
    """Swap rows in and out of the mask `inside` while that shrinks the error, and return how many."""
    by_row = by_row - by_row.mean(axis=0)
    lengths, swaps, misses = np.square(by_row).sum(axis=1), 0, 0
    while error @ error > CLOSE_ENOUGH**2 and swaps < MOST_SWAPS and misses < MOST_MISSES:
        kept = np.flatnonzero(inside)
        # Rows that add to the error are the likeliest to be worth replacing.
        leaving = np.append(random.choice(kept, TRIED - 1), kept[(by_row[kept] @ error).round(9).argmax()])
        without = error - by_row[leaving]
        after = (
            np.square(without).sum(axis=1)[:, None]
            + 2 * without @ by_row.T
            + np.where(inside, np.inf, lengths)
        )
        out, new = np.unravel_index(after.round(9).argmin(), after.shape)
        if after[out, new] < error @ error - 1e-6:
            inside[leaving[out]], inside[new], error = False, True, without[out] + by_row[new]
            swaps, misses = swaps + 1, 0
        else:
            misses += 1
    return swaps
