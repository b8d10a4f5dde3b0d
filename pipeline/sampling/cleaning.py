"""Cleaning rules, which delete rows that lie among other classes.

Each rule looks at a row's nearest neighbours. Most rows of the largest class can be proven safe within their
own block (see `provably_safe`), so only the rest are searched against the whole table.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Mask, Positions
from ..neighbors.distance import Neighbours, distances
from ..neighbors.search import nearest_in, provably_safe
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Points
from ..settings import CleanSettings
from ..statistics.moments import Moments, class_moments


@dataclass(frozen=True)
class BorderlineRows:
    """The rows that could not be proven safe, with their nearest neighbours."""

    positions: Positions
    points: Points
    neighbours: Neighbours
    other_class: Mask  # whether each neighbour is of another class


def find_borderline_rows(dataset: EncodedDataset, k: int, needed: int, skip: int = -1) -> BorderlineRows:
    """Find every row that may have `needed` other-class rows among its k nearest, except in class `skip`."""
    largest = int(dataset.counts.argmax())
    held = np.flatnonzero((dataset.labels >= 0) & (dataset.labels != largest))
    others = dataset.points(held)

    def screen(points: Points, positions: Positions) -> tuple[Positions, Points]:
        unproven = np.flatnonzero(~provably_safe(points, others, needed, k - needed + 1))
        return positions[unproven], points[unproven]

    judged = np.flatnonzero(dataset.labels[held] != skip)
    parts = [(held[judged], others[judged]), *dataset.visit(screen, dataset.labels == largest, "Screening")]
    positions = np.concatenate([part[0] for part in parts])
    order = np.argsort(positions)
    positions, points = positions[order], Points.join([part[1] for part in parts])[order]
    found = nearest_in(dataset, points, k, positions)
    return BorderlineRows(
        positions, points, found, dataset.labels[found.index] != dataset.labels[positions, None]
    )


def distances_to_centre(points: Points, moments: Moments, dataset: EncodedDataset) -> Floats:
    """Squared distances to a class's centre. A category's centre is the mean of its scaled indicators."""
    mean = np.where(moments.count > 0, moments.mean, dataset.scaler.scaled(dataset.scaler.median))
    plain = Points(points.numbers, points.codes[:, :0])
    squared = distances(plain, Points(mean[None], np.empty((1, 0), np.int32)))
    for codes, share in zip(points.codes.T, moments.shares, strict=True):
        squared += (1 + (share**2).sum()) / 2 - np.append(share, 0)[codes]
    return squared


def xie(dataset: EncodedDataset, k: int) -> tuple[BorderlineRows, Mask]:
    """Xie et al. 2019, 4.1: delete a row whose k nearest are all of other classes and no farther from its
    centre.
    """
    found = find_borderline_rows(dataset, k, needed=k)
    to_delete = np.asarray(found.other_class.all(axis=1))
    if to_delete.any():
        involved = np.unique(found.neighbours.index[to_delete])
        around = dataset.points(involved)
        labels = dataset.labels[found.positions]
        for label, moments in enumerate(class_moments(dataset)):
            candidates = np.flatnonzero(to_delete & (labels == label))
            slots = np.searchsorted(involved, found.neighbours.index[candidates])
            theirs = distances_to_centre(around[slots.ravel()], moments, dataset).reshape(slots.shape)
            own = distances_to_centre(found.points[candidates], moments, dataset)
            # The margin keeps exact ties from depending on rounding errors in the centre.
            to_delete[candidates] = ~(own[:, None] < theirs * (1 - 1e-12)).any(axis=1)
    return found, to_delete


def tomek(dataset: EncodedDataset, k: int) -> tuple[BorderlineRows, Mask]:
    """Tomek 1976: delete rows of different classes that are each other's nearest.

    The smallest class loses none.
    """
    found = find_borderline_rows(dataset, 1, needed=1)
    partner = found.neighbours.index[:, 0]
    slot = np.minimum(np.searchsorted(found.positions, partner), len(partner) - 1)
    mutual = (found.positions[slot] == partner) & (partner[slot] == found.positions)
    return found, mutual & found.other_class[:, 0] & (dataset.labels[found.positions] != _smallest(dataset))


def enn(dataset: EncodedDataset, k: int) -> tuple[BorderlineRows, Mask]:
    """After Wilson 1972: delete a row if any of its k nearest is of another class.

    The smallest class loses none.
    """
    found = find_borderline_rows(dataset, k, needed=1, skip=_smallest(dataset))
    return found, found.other_class.any(axis=1) & (dataset.labels[found.positions] != _smallest(dataset))


def _smallest(dataset: EncodedDataset) -> int:
    return int(dataset.counts.argmin())


CLEANING_RULES: dict[str, tuple[Callable[[EncodedDataset, int], tuple[BorderlineRows, Mask]], int, str]] = {
    "xie": (xie, 5, "overlap: its nearest rows are all of other classes"),
    "tomek": (tomek, 1, "overlap: in a Tomek link"),
    "enn": (enn, 3, "overlap: one of its nearest rows is of another class"),
}


def find_overlap(dataset: EncodedDataset, clean: CleanSettings) -> tuple[Positions, list[str]]:
    """Return the rows to delete, the most closely surrounded first and within `max_deleted`, and notes."""
    if not dataset.width:  # no row is nearer than another
        return np.empty(0, np.int64), []
    rule, usual, _ = CLEANING_RULES[clean.rule]
    found, to_delete = rule(dataset, min(clean.neighbours or usual, int(dataset.counts.sum()) - 1))
    ranked = found.positions[to_delete][np.argsort(found.neighbours.squared[to_delete, -1], kind="stable")]
    caps = np.clip(np.floor(clean.max_deleted * dataset.counts + 1e-9), 0, np.maximum(dataset.counts - 2, 0))
    wanted = np.bincount(dataset.labels[ranked], minlength=len(caps))
    notes = [
        f"Class {name!r}: the cap (max_deleted) allows deleting {int(cap):,} of {count:,} overlapping rows."
        for name, count, cap in zip(dataset.classes, wanted, caps, strict=True)
        if count > cap
    ]
    return first_of_each_class(ranked, dataset, caps.astype(np.int64)), notes


def first_of_each_class(ranked: Positions, dataset: EncodedDataset, most: Positions) -> Positions:
    """Keep the first `most[c]` of the ranked rows of each class c."""
    labels = dataset.labels[ranked]
    keep = np.zeros(len(ranked), bool)
    for label, count in enumerate(most):
        keep[np.flatnonzero(labels == label)[:count]] = True
    return ranked[keep]
