"""The one splitter of test rows and of folds. It knows time, groups and copies.

Rows labelled -1 take no part.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Codes, Floats, Mask, Positions, marked, tally

FEWEST = 2  # rows of a class that stay for training


class Fold(NamedTuple):
    test: Mask
    unused: Mask  # rows later than the test rows, which a model of their time could not have seen


@dataclass(frozen=True)
class Splitter:
    """With `times`, test rows are later than all training rows. Otherwise each of the `units` stays whole.

    A unit is a set of related rows, such as a customer's, or copies of one row. None: each row is its own.
    """

    labels: Codes
    units: Positions | None = None
    times: Floats | None = None

    def holdout(self, share: float, random: np.random.Generator) -> Mask:
        """About `share` of the rows: the latest, or else that share of each class."""
        if self.times is not None:
            return self._from(self.times, self._cuts(self.times, np.array([1 - share]))[0])
        if self.units is not None:
            return self._whole_units(self.units, share, random)
        held = np.zeros(len(self.labels), bool)
        for label in range(self.labels.max() + 1):
            rows = np.flatnonzero(self.labels == label)
            held[random.choice(rows, _quota(len(rows), share), replace=False)] = True
        return held

    def folds(self, count: int, random: np.random.Generator) -> list[Fold]:
        """Up to `count` folds, each of which leaves every class enough training rows to oversample."""
        if self.times is None:
            return [Fold(mask, np.zeros_like(mask)) for mask in self._dealt(count, random) if mask.any()]
        cuts = self._cuts(self.times, np.arange(1, count + 1) / (count + 1))
        later = [self._from(self.times, cut) for cut in (*cuts, np.inf)]
        counts = tally(self.labels)
        return [
            Fold(start & ~end, end)
            for start, end in pairwise(later)
            if (start & ~end).any()
            and (tally(self.labels[~start], len(counts)) >= counts.clip(max=FEWEST)).all()
        ]

    def _from(self, times: Floats, cut: float) -> Mask:
        return np.asarray((self.labels >= 0) & (times >= cut))

    def _cuts(self, times: Floats, shares: Floats) -> Floats:
        """The times that have most nearly these shares of the rows before them. Equal times stay together."""
        moments, counts = np.unique(times[self.labels >= 0], return_counts=True)
        if len(moments) < 2:
            return np.full(len(shares), np.inf)
        before = np.cumsum(counts)[:-1] / counts.sum()
        return np.array([moments[1 + np.abs(before - share).argmin()] for share in shares])

    def _whole_units(self, units: Positions, share: float, random: np.random.Generator) -> Mask:
        """Units at random, until each class has about its share. The rarest class chooses first."""
        labels, size = self.labels, int(units.max()) + 1
        held, decided = np.zeros(size, bool), np.zeros(size, bool)
        for label in np.argsort(tally(labels), kind="stable"):
            rows = np.bincount(units[labels == label], minlength=size)
            open_ = random.permutation(np.flatnonzero((rows > 0) & ~decided))
            quota = _quota(int(rows.sum()), share)
            open_ = open_[
                np.argsort(rows[open_] > quota / 2, stable=True)
            ]  # so that no large unit blocks the rest
            total = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[open_])])
            miss = np.abs(total - quota) + np.where(total == 0, rows.sum() / 2, 0)
            miss[1:][rows.sum() - total[1:] < FEWEST] = np.inf
            held[open_[: miss.argmin()]], decided[open_] = True, True
        return held[units] & (labels >= 0)

    def _dealt(self, count: int, random: np.random.Generator) -> list[Mask]:
        """Units are shuffled, sorted by their rarest class, and dealt out in turn."""
        labels = self.labels
        rows, size = np.flatnonzero(labels >= 0), int(labels.max()) + 1
        counts = tally(labels, size)
        unit = (
            np.arange(len(rows))
            if self.units is None
            else np.unique(self.units[rows], return_inverse=True)[1]
        )
        rarest = np.full(unit.max() + 1, size)
        np.minimum.at(rarest, unit, counts.argsort(kind="stable").argsort()[labels[rows]])
        shuffled = random.permutation(len(rarest))
        fold = shuffled[rarest[shuffled].argsort(kind="stable")].argsort()[unit] % count
        masks = []
        for number in range(count):
            held = fold == number
            starved = counts - tally(labels[rows[held]], size) < FEWEST
            masks.append(marked(len(labels), rows[held & ~np.isin(unit, unit[starved[labels[rows]]])]))
        return masks


def _quota(size: int, share: float) -> int:
    return min(max(int(size * share + 0.5), 1), max(size - FEWEST, 0))
