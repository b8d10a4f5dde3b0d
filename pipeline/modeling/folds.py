"""Folds: the same steps as for a whole table, run without the fold's test rows."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._utils.random import keyed_generator
from ..blocks.frames import collect, to_memory
from ..errors import DataError
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import Fold, Splitter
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
