"""Rules that delete rows lying among other classes.

Each rule looks at a row's nearest rows. Most rows of the largest class can be proven safe from their own
block (see `sheltered`), so only the rest are searched against the whole table.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, Positions
from ..fidelity.moments import Moments, measure
from ..settings import Clean
from ..space.points import Points
from ..space.search import Neighbours, distances, sheltered
from ..space.source import Source


@dataclass(frozen=True)
class Suspects:
    """Rows that could not be proven safe, with their nearest rows."""

    positions: Positions
    points: Points
    neighbours: Neighbours
    alien: Mask  # per neighbour: of another class


def suspects(source: Source, k: int, aliens: int, skip: int = -1) -> Suspects:
    """Every row that may have `aliens` rows of other classes among its k nearest, bar class `skip`."""
    largest = int(source.counts.argmax())
    held = np.flatnonzero((source.labels >= 0) & (source.labels != largest))
    others = source.points(held)

    def screen(points: Points, positions: Positions) -> tuple[Positions, Points]:
        open_ = np.flatnonzero(~sheltered(points, others, aliens, k - aliens + 1))
        return positions[open_], points[open_]

    judged = np.flatnonzero(source.labels[held] != skip)
    parts = [(held[judged], others[judged]), *source.visit(screen, source.labels == largest, "Screening")]
    positions = np.concatenate([part[0] for part in parts])
    order = np.argsort(positions)
    positions, points = positions[order], Points.join([part[1] for part in parts])[order]
    found = source.nearest(points, k, positions)
    return Suspects(positions, points, found, source.labels[found.index] != source.labels[positions, None])


def to_centre(points: Points, moments: Moments, source: Source) -> Floats:
    """Squared distances to a class's centre. A category's centre is its shares, as scaled indicators."""
    scale = source.scale
    mean = np.where(moments.count > 0, moments.mean, (scale.median - scale.low) / scale.span)
    plain = Points(points.numbers, points.codes[:, :0])
    squared = distances(plain, Points(mean[None], np.empty((1, 0), np.int32)))
    for codes, share in zip(points.codes.T, moments.shares, strict=True):
        squared += (1 + (share**2).sum()) / 2 - np.append(share, 0)[codes]
    return squared


def xie(source: Source, k: int) -> tuple[Suspects, Mask]:
    """Xie et al. 2019, 4.1: all k nearest are of other classes, none farther from its class centre."""
    found = suspects(source, k, aliens=k)
    doomed = np.asarray(found.alien.all(axis=1))
    if doomed.any():
        involved = np.unique(found.neighbours.index[doomed])
        around = source.points(involved)
        labels = source.labels[found.positions]
        for label, moments in enumerate(measure(source)):
            candidates = np.flatnonzero(doomed & (labels == label))
            slots = np.searchsorted(involved, found.neighbours.index[candidates])
            theirs = to_centre(around[slots.ravel()], moments, source).reshape(slots.shape)
            own = to_centre(found.points[candidates], moments, source)
            # The margin keeps exact ties from hanging on how the centre's sum was rounded.
            doomed[candidates] = ~(own[:, None] < theirs * (1 - 1e-12)).any(axis=1)
    return found, doomed


def tomek(source: Source, k: int) -> tuple[Suspects, Mask]:
    """Tomek 1976: two rows of different classes are each other's nearest. The smallest class loses none."""
    found = suspects(source, 1, aliens=1)
    partner = found.neighbours.index[:, 0]
    slot = np.minimum(np.searchsorted(found.positions, partner), len(partner) - 1)
    mutual = (found.positions[slot] == partner) & (partner[slot] == found.positions)
    return found, mutual & found.alien[:, 0] & (source.labels[found.positions] != _smallest(source))


def enn(source: Source, k: int) -> tuple[Suspects, Mask]:
    """After Wilson 1972: any of the k nearest is of another class. The smallest class loses none."""
    found = suspects(source, k, aliens=1, skip=_smallest(source))
    return found, found.alien.any(axis=1) & (source.labels[found.positions] != _smallest(source))


def _smallest(source: Source) -> int:
    return int(source.counts.argmin())


RULES: dict[str, tuple[Callable[[Source, int], tuple[Suspects, Mask]], int, str]] = {
    "xie": (xie, 5, "overlap: its nearest rows are all of other classes"),
    "tomek": (tomek, 1, "overlap: in a Tomek link"),
    "enn": (enn, 3, "overlap: one of its nearest rows is of another class"),
}


def overlapping(source: Source, clean: Clean) -> tuple[Positions, list[str]]:
    """The rows to delete, the most closely surrounded first, within each class's cap; and notes."""
    if not len(source.scale.low) + len(source.scale.levels):  # no row is nearer than another
        return np.empty(0, np.int64), []
    rule, usual, _ = RULES[clean.rule]
    found, doomed = rule(source, min(clean.neighbours or usual, int(source.counts.sum()) - 1))
    ranked = found.positions[doomed][np.argsort(found.neighbours.squared[doomed, -1], kind="stable")]
    caps = np.clip(np.floor(clean.max_deleted * source.counts + 1e-9), 0, np.maximum(source.counts - 2, 0))
    wanted = np.bincount(source.labels[ranked], minlength=len(caps))
    notes = [
        f"Class {name!r}: the cap (max_deleted) allows deleting {int(cap):,} of {count:,} overlapping rows."
        for name, count, cap in zip(source.classes, wanted, caps, strict=True)
        if count > cap
    ]
    return leading(ranked, source, caps.astype(np.int64)), notes


def leading(ranked: Positions, source: Source, most: Positions) -> Positions:
    """The first `most[c]` of the ranked rows of each class c."""
    labels = source.labels[ranked]
    keep = np.zeros(len(ranked), bool)
    for label, count in enumerate(most):
        keep[np.flatnonzero(labels == label)[:count]] = True
    return ranked[keep]
