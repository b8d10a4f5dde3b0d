"""Cross-validation folds: stratified, and grouped where there are groups."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from ..arrays import Codes, Floats, Mask, Positions, tally
from ..sampling.counts import find_class
from ..sampling.streams import generator
from ..settings import Settings
from ..tables.splitting import FEWEST
from .calibration import Held

INNER_FOLDS = 5
ENOUGH = 300  # out-of-fold rows of the rarest class, after which no more folds are fitted


def held_out(labels: Codes, groups: Positions | None, folds: int, seed: int, repeat: int = 0) -> list[Mask]:
    """Each fold's test rows. Groups are shuffled, sorted by their rarest class, and dealt out in turn.

    Every fold leaves each class enough rows to oversample, so a tiny class is never held out.
    """
    rows, size = np.flatnonzero(labels >= 0), int(labels.max()) + 1
    counts = tally(labels, size)
    group = np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    rarest = np.full(group.max() + 1, size)
    np.minimum.at(rarest, group, counts.argsort(kind="stable").argsort()[labels[rows]])
    shuffled = generator(seed, "folds", repeat).permutation(len(rarest))
    fold = shuffled[rarest[shuffled].argsort(kind="stable")].argsort()[group] % folds
    masks = []
    for number in range(folds):
        held = fold == number
        starved = counts - tally(labels[rows[held]], size) < FEWEST
        held &= ~np.isin(group, group[starved[labels[rows]]])
        mask = np.zeros(len(labels), bool)
        mask[rows[held]] = True
        masks.append(mask)
    return [mask for mask in masks if mask.any()]


def out_of_fold(
    outputs: Callable[[Mask], Floats], labels: Codes, weights: Floats, groups: Positions | None, seed: int
) -> Held:
    """`outputs(mask)` balances and fits without the masked rows, then reads them."""
    size = int(labels.max()) + 1
    parts = [Held.none(size)]
    seen = np.zeros(size, np.int64)
    for mask in held_out(labels, groups, INNER_FOLDS, seed):
        left = (labels >= 0) & ~mask
        if seen.min() < ENOUGH and np.bincount(labels[left], weights[left]).all():
            parts.append(Held(outputs(mask), labels[mask], weights[mask]))
            seen += tally(labels[mask], size)
    return Held(*map(np.concatenate, zip(*parts, strict=True)))


def for_part(settings: Settings, classes: Sequence[Any], whole: Positions, part: Positions) -> Settings:
    """Settings for some of the rows: `counts` shrink with them, to keep the classes' proportions."""
    if settings.oversample.counts is None:
        return settings
    counts = {}
    for name, count in settings.oversample.counts.items():
        present = int(part[find_class(name, classes, "counts")])
        counts[name] = max(ceil(count * int(part.max()) / int(whole.max())), present)
    return replace(settings, oversample=replace(settings.oversample, counts=counts))
