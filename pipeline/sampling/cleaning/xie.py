"""The overlap rule of Xie et al. 2019."""

import numpy as np

from ..._utils.arrays import Floats, Positions, is_sparse, run_starts
from ...neighbors.distance import distances
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import MatrixView, Points
from ...statistics.moments import Moments, class_moments
from .borderline import find_borderline_rows
from .regions import Search


def distances_to_centre(points: Points, moments: Moments, dataset: EncodedDataset) -> Floats:
    """Squared distances to a class's centre. A category's centre is the mean of its scaled indicators."""
    mean = np.where(moments.count > 0, moments.mean, dataset.scaler.scaled(dataset.scaler.median))
    if is_sparse(points.numbers):  # a row differs from the origin only in its stored cells
        cells = MatrixView(points.numbers.copy())
        cells.data *= cells.data - 2 * cells.by_column(mean)
        return np.asarray(cells.matrix.sum(axis=1) + mean @ mean)
    plain = Points(points.numbers, points.codes[:, :0])
    squared = distances(plain, Points(mean[None], np.empty((1, 0), np.int32)))
    shares = moments.shares
    slots = points.codes + run_starts(moments.levels)
    own = np.where(points.codes < 0, 0, shares[slots])
    squared += ((1 + moments.by_category(shares**2)) / 2 - own).sum(axis=1)
    return squared


def xie(dataset: EncodedDataset, search: Search) -> Positions:
    """Section 4.1: delete a row whose k nearest are all of other classes, and no farther from its centre."""
    found = find_borderline_rows(dataset, search, needed=search.k)
    to_delete = np.asarray(found.other_class.all(axis=1))
    if to_delete.any():
        involved = np.unique(found.neighbours.index[to_delete])
        around = dataset.points(involved)
        labels = dataset.labels[found.positions]
        for label, moments in enumerate(class_moments(dataset)):
            candidates = np.flatnonzero(to_delete & (labels == label))
            if not len(candidates):
                continue
            slots = np.searchsorted(involved, found.neighbours.index[candidates])
            theirs = distances_to_centre(around[slots.ravel()], moments, dataset).reshape(slots.shape)
            own = distances_to_centre(found.points[candidates], moments, dataset)
            # The margin keeps exact ties from depending on rounding errors in the centre.
            to_delete[candidates] = ~(own[:, None] < theirs * (1 - 1e-12)).any(axis=1)
    return found.ranked(to_delete)
