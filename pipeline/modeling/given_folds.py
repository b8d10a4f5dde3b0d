"""The folds of a scikit-learn splitter that the user gave as `cv`."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._utils.arrays import Mask, Positions, count_codes, mask_of
from ..errors import SettingsError, error_context
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import MIN_TRAINING_ROWS, Fold
from ..validation.validated import Validated

Splits = list[tuple[Positions, Positions]]  # the training and the test rows of each fold


def splits_of(cv: Any, X: Any, y: Any, groups: Any) -> Splits:
    """Run anything that scikit-learn takes as `cv`. A splitter that has no use for `groups` ignores them."""
    with error_context(f"cv={cv!r:.60} cannot split the rows"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        rows = np.arange(len(y))
        splitter = check_cv(cv, y, classifier=True)
        return [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]


def given_folds(cv: Any, X: Any, data: Validated, groups: Any) -> list[Fold]:
    """The splitter's folds of all a table's rows, without those that leave a class too few training rows."""
    relations = Relations(data)
    takes_part = data.labels >= 0
    folds = []
    for train, test in splits_of(cv, X, data.labels, groups):
        tested = mask_of(len(takes_part), test) & takes_part
        trained = mask_of(len(takes_part), train) & takes_part
        if (tested & trained).any():
            raise SettingsError("cv gives a fold that is scored on some of its own training rows.")
        if not tested.any():
            continue
        if data.time is not None:
            trained &= ~_gap_before(relations, trained, tested)
        if (count_codes(data.labels[trained], len(data.classes)) >= MIN_TRAINING_ROWS).all():
            folds.append(Fold(tested, takes_part & ~tested & ~trained))
    return folds


def _gap_before(relations: Relations, trained: Mask, tested: Mask) -> Mask:
    """The rows in the gap before a fold's test rows. It is an error if the fold trains on later ones."""
    splitter = relations.splitter()
    assert splitter.times is not None
    start = splitter.times[tested].min()
    if (splitter.times[trained] > start).any():
        raise SettingsError(
            f"cv trains on rows that are later in {relations.data.time!r} than rows that it scores. "
            "Sort the table by time, or leave out cv for folds that go forward."
        )
    return splitter.gap_before(start)
