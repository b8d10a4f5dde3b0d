"""Folds: the same steps as for a whole table, run without the fold's test rows."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._utils.arrays import Mask, Positions, count_codes, mask_of
from .._utils.random import keyed_generator
from ..blocks.frames import collect, to_memory
from ..errors import DataError, SettingsError, error_context
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import MIN_TRAINING_ROWS, Fold, Splitter
from ..sampling.counts import scale_counts
from ..sampling.plan import Deletions
from ..settings import CleanSettings, Settings
from ..steps.run import Run
from ..steps.split import Split, with_validation_rows
from ..validation.validated import Validated
from .features import Examples, Features, MatrixKind


def folds_of(splitter: Splitter, count: int, seed: int, repeats: int = 1) -> list[list[Fold]]:
    """The folds of each repeat. Folds in time are the same every time, so they are not repeated."""
    repeats = repeats if splitter.times is None else 1
    return [splitter.folds(count, keyed_generator(seed, "folds", repeat)) for repeat in range(repeats)]


class FoldData:
    """One fold of a table, or with `fold` None the whole table. It keeps the work that candidates share."""

    def __init__(self, data: Validated, fold: Fold | None = None, stopping: Settings | None = None) -> None:
        """With `stopping`, validation rows are held out inside the fold as those settings ask, if it can."""
        self.data = data.without(fold.unused) if fold else data
        self.test = fold.test if fold else np.zeros(len(data.labels), bool)
        split = replace(Split.nothing(data), held_out=self.test)
        if fold and stopping and stopping.split.validation_size:
            with suppress(DataError):
                split = with_validation_rows(Relations(self.data.without(self.test)), split, stopping)
        self.validation = split.validation
        self.run = Run(Settings()).resume(data=self.data, split=split)
        self._matrices: dict[MatrixKind, Examples] = {}
        self._proposed: dict[tuple[CleanSettings, int], Deletions] = {}

    def balance(self, settings: Settings, in_one_piece: bool = False) -> Run:
        """Clean and oversample the training rows. Target `counts` shrink with the rows that are left."""
        shared = {name: getattr(self.run, name) for name in ("data", "split", "transform", "dataset")}
        if self.test.any():
            settings = scale_counts(settings, self.data.classes, self.data.counts, self.run.dataset.counts)
        if (key := (settings.clean, settings.seed)) in self._proposed:
            shared["proposed"] = self._proposed[key]
        run = Run(settings, in_one_piece=in_one_piece).resume(**shared).complete()
        self._proposed[key] = run.proposed
        return run

    @cached_property
    def features(self) -> Features:
        """How the models read rows, fitted on the training rows."""
        return Features.fit(collect(self.data.table, self.run.dataset.labels >= 0), self.run.transform, False)

    def real(self, kind: MatrixKind) -> Examples:
        """All real rows, the test rows too, as a model reads them."""
        if kind not in self._matrices:
            self._matrices[kind] = self.features.examples(to_memory(self.data.table), self.data.labels, kind)
        return self._matrices[kind]

    def balanced(self, run: Run, kind: MatrixKind) -> Examples:
        """The table that `balance` made, as a model reads it."""
        new = self.features.examples(to_memory(run.oversampled.synthetic), run.oversampled.labels, kind)
        return self.real(kind).followed_by(new).where(run.kept)


# The folds of a scikit-learn splitter that the user gave as `cv`.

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
