"""Measure how far apart two samples of a column are."""

from typing import Any

import numpy as np

from .._utils.arrays import Floats, is_sparse, stack
from ..preprocessing.rows import Rows


def ks_distance(before: Floats, after: Floats, weights: Floats | None = None) -> float:
    """The two-sample Kolmogorov-Smirnov statistic. NaN counts as above every number.

    It equals `scipy.stats.ks_2samp`, which cannot take the `weights` of the values `after`, and whose import
    alone takes as long as balancing a small table.
    """
    before = np.sort(before)
    if weights is None:
        after, shares = np.sort(after), np.arange(len(after) + 1) / len(after)
    else:
        order = np.argsort(after)
        after, shares = after[order], np.append(0, weights[order].cumsum()) / weights.sum()
    # The largest difference lies just below or at one of the distinct values of either sample.
    edges = np.flatnonzero(
        np.concatenate([[True], (before[1:] != before[:-1]) & ~np.isnan(before[:-1]), [True]])
    )
    values, own = before[edges[:-1]], edges / len(before)
    below, up_to = shares[after.searchsorted(values)], shares[after.searchsorted(values, "right")]
    return float(max((below - own[:-1]).max(), (own[1:] - up_to).max()))


def column_distances(before: Rows, after: Rows, weights: Floats | None = None) -> Floats:
    """For each column, numbers first, the largest difference between the two samples' shares of rows.

    For a number, that is the Kolmogorov-Smirnov distance. For a category it is the largest change in one
    level's share, with all new levels counted as one. `weights` are those of the rows `after`.
    """
    own = np.full(len(after), 1 / len(after)) if weights is None else weights / weights.sum()
    signed, categories = np.append(np.full(len(before), -1 / len(before)), own), []
    for codes in np.concatenate([before.codes, after.codes]).T + 1:
        moved = np.bincount(codes, signed)
        new = np.bincount(codes[: len(before)], minlength=len(moved)) == 0
        categories.append(max(np.abs(moved).max(), moved[new].sum() - _unseen_share(codes[: len(before)])))
    if is_sparse(before.values):
        return _sparse_distances(stack([before.values, after.values]), signed).round(9)
    pairs = zip(before.values.T.copy(), after.values.T.copy(), strict=True)
    return np.array([*(ks_distance(*pair, weights) for pair in pairs), *categories]).round(9)


def _unseen_share(codes: Any) -> float:
    """The Good-Turing estimate of the probability that a further row has a level which these lack."""
    return float((np.bincount(codes) == 1).sum() / len(codes))


def _sparse_distances(matrix: Any, signed: Floats) -> Floats:
    """Kolmogorov-Smirnov distances from stored cells, with one more cell per column for all of its zeros.

    `signed` has each row's weight, negative in the first sample.
    """
    cells, width = matrix.tocoo(), matrix.shape[1]
    weights = np.append(signed[cells.row], -np.bincount(cells.col, signed[cells.row], width))
    columns, values = np.append(cells.col, np.arange(width)), np.append(cells.data, np.zeros(width))
    order = np.lexsort((values, columns))
    ahead = np.abs(weights[order].cumsum())  # which returns to 0 at the end of each column
    ahead[:-1][np.diff(values[order]) == 0] = 0
    return np.maximum.reduceat(ahead, np.searchsorted(columns[order], np.arange(width)))
