"""The folds of a comparison, and the rows on which each fold's threshold may be set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Mask
from ..modeling.folds import folds_of
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import Fold
from ..validation.validated import Validated


class Round(NamedTuple):
    """One fold of one repeat. Without a `number` it is not scored, and only serves to set thresholds."""

    repeat: int
    number: int | None
    test: Mask
    training: Mask

    @property
    def fold(self) -> Fold:
        """The same rows as `FoldData` takes them."""
        return Fold(self.test, ~self.test & ~self.training)


def schedule(data: Validated, repeats: Sequence[Sequence[Fold]], seed: int) -> list[Round]:
    """The rounds for the folds of each repeat.

    A fold's threshold is set on the predictions that other rounds made of its training rows. The first of
    forward folds has none, so a round is added within its training rows.
    """
    rounds = []
    for repeat, folds in enumerate(repeats):
        predicted = np.any([fold.test for fold in folds], axis=0)
        for number, fold in enumerate(folds):
            scored = Round(repeat, number, fold.test, _training_rows(data, fold))
            if not (predicted & scored.training).any():
                for inner in _inner_fold(data.without(~scored.training), seed):
                    rounds.append(
                        Round(repeat, None, inner.test, _training_rows(data, inner) & scored.training)
                    )
                    predicted |= inner.test
            rounds.append(scored)
    return rounds


def held_out_ratio(rounds: Sequence[Round]) -> float:
    """The mean size of a scored fold's test rows, as a multiple of its training rows."""
    return float(np.mean([one.test.sum() / one.training.sum() for one in rounds if one.number is not None]))


def _training_rows(data: Validated, fold: Fold) -> Mask:
    return np.asarray((data.labels >= 0) & ~fold.test & ~fold.unused)


def _inner_fold(training: Validated, seed: int) -> list[Fold]:
    """One fold that tests half of the rows, by time the later half. None if the rows are too few."""
    halves = 1 if training.time is not None else 2
    return folds_of(Relations(training).splitter(), halves, seed)[0][:1]
