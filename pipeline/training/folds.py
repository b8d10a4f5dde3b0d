"""Cross-validation on the splitter's folds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from ..arrays import Floats, Positions, tally
from ..sampling.counts import find_class
from ..sampling.streams import generator
from ..settings import Settings
from ..tables.splitting import Fold, Splitter
from .calibration import Held

INNER_FOLDS = 5
ENOUGH = 300  # out-of-fold rows of the rarest class, after which no more folds are fitted


def folds_of(splitter: Splitter, count: int, seed: int, repeats: int = 1) -> list[list[Fold]]:
    """The folds of each repeat. Folds in time come out alike every time, so they are not repeated."""
    repeats = repeats if splitter.times is None else 1
    return [splitter.folds(count, generator(seed, "folds", repeat)) for repeat in range(repeats)]


def out_of_fold(outputs: Callable[[Fold], Floats], splitter: Splitter, weights: Floats, seed: int) -> Held:
    """`outputs(fold)` balances and fits on the fold's training rows, then reads its test rows."""
    labels, size = splitter.labels, int(splitter.labels.max()) + 1
    parts = [Held.none(size)]
    seen = np.zeros(size, np.int64)
    folds = folds_of(splitter, INNER_FOLDS, seed)[0]
    for fold in folds if splitter.times is None else reversed(folds):  # the latest are most like the model
        left = (labels >= 0) & ~fold.test & ~fold.unused
        if seen.min() < ENOUGH and np.bincount(labels[left], weights[left]).all():
            parts.append(Held(outputs(fold), labels[fold.test], weights[fold.test]))
            seen += tally(labels[fold.test], size)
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
