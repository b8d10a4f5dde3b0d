"""Measure how far apart two samples of a column are."""

from typing import Any

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes, Floats, is_sparse, order_within, run_starts, stack
from ..preprocessing.rows import Rows

CELLS = 2**15  # compared at once, within the cache


def ks_distance(before: Floats, after: Floats, weights: Floats | None = None) -> Floats:
    """The two-sample Kolmogorov-Smirnov statistic along the last axis. NaN counts as above every number.

    It equals `scipy.stats.ks_2samp`, which cannot take the `weights` of the values `after`, and whose import
    alone takes as long as balancing a small table.
    """
    size = before.shape[-1]
    weights = np.ones(after.shape[-1]) if weights is None else weights
    total = weights.sum()
    values = np.concatenate([before, after], axis=-1)
    values[np.isnan(values)] = np.inf
    # How far one sample's running share is ahead of the other's. Of equal values, only the last counts.
    ahead = np.concatenate([np.full(size, -total), weights * size]).take(values.argsort()).cumsum(axis=-1)
    values.sort()
    largest = np.abs(ahead[..., :-1] * (values[..., 1:] != values[..., :-1])).max(axis=-1)
    return np.asarray(largest / (size * total))


def column_distances(before: Rows, after: Rows, weights: Floats | None = None) -> Floats:
    """For each column, numbers first, the largest difference between the two samples' shares of rows.

    For a number, that is the Kolmogorov-Smirnov distance. For a category it is the largest change in one
    level's share, with all new levels counted as one. `weights` are those of the rows `after`.
    """
    own = np.full(len(after), 1 / len(after)) if weights is None else weights / weights.sum()
    if is_sparse(before.values):
        signed = np.append(np.full(len(before), -1 / len(before)), own)
        return _sparse_distances(stack([before.values, after.values]), signed).round(9)
    spans = threads.spans(before.shape[1], 1 + CELLS // (len(before) + len(after)))
    numbers = threads.each(
        lambda s: ks_distance(before.values.T[s].copy(), after.values.T[s].copy(), weights),
        spans,
        cells=4 * (before.values.size + after.values.size),
    )
    return np.concatenate([*numbers, _category_distances(before.codes, after.codes, own)]).round(9)


def _category_distances(before: Codes, after: Codes, weights: Floats) -> Floats:
    if not before.shape[1]:
        return np.empty(0)
    levels = np.maximum(before.max(axis=0), after.max(axis=0)) + 2  # missing is a level too
    starts = run_starts(levels)
    had = np.bincount((before + (starts + 1)).ravel(), minlength=levels.sum())
    shares = np.bincount((after + (starts + 1)).ravel(), weights.repeat(len(levels)), len(had))
    moved = shares - had / len(before)
    # Good and Turing: the share of rows whose level occurs once is the chance that a next row's is new.
    surplus = np.add.reduceat(moved * (had == 0) - (had == 1) / len(before), starts)
    return np.asarray(np.maximum(np.maximum.reduceat(np.abs(moved), starts), surplus))


def _sparse_distances(matrix: Any, signed: Floats) -> Floats:
    """Kolmogorov-Smirnov distances from stored cells, with one more cell per column for all of its zeros.

    `signed` has each row's weight, negative in the first sample.
    """
    cells = matrix.tocoo()
    width = matrix.shape[1]
    weights = np.append(signed[cells.row], -np.bincount(cells.col, signed[cells.row], width))
    columns = np.append(cells.col, np.arange(width))
    values = np.append(cells.data, np.zeros(width))
    order = order_within(columns, values)
    ahead = np.abs(weights[order].cumsum())  # which returns to 0 at the end of each column
    ahead[:-1][np.diff(values[order]) == 0] = 0
    return np.maximum.reduceat(ahead, np.searchsorted(columns[order], np.arange(width)))
