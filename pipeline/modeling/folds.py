"""Folds: the same steps as for a whole table, run without the fold's test rows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, stack
from .._utils.random import keyed_generator
from ..blocks.frames import Frames, collect
from ..preprocessing.splitting import Fold, Splitter
from ..sampling.counts import scale_counts
from ..sampling.plan import Deletions
from ..settings import CleanSettings, Model, Settings
from ..steps.run import Run
from ..steps.split import Split
from ..validation.validated import Validated
from .features import Features


class Examples(NamedTuple):
    """Rows as a model is fitted on them."""

    matrix: Any
    labels: Codes
    weights: Floats

    def where(self, mask: Mask) -> "Examples":
        """The masked rows."""
        rows = np.flatnonzero(mask)
        return Examples(self.matrix[rows], self.labels[rows], self.weights[rows])


def folds_of(splitter: Splitter, count: int, seed: int, repeats: int = 1) -> list[list[Fold]]:
    """The folds of each repeat. Folds in time are the same every time, so they are not repeated."""
    repeats = repeats if splitter.times is None else 1
    return [splitter.folds(count, keyed_generator(seed, "folds", repeat)) for repeat in range(repeats)]


class FoldData:
    """One fold of a table, or with `fold` None the whole table. It keeps the work that candidates share."""

    def __init__(self, data: Validated, fold: Fold | None = None) -> None:
        self.data = data.without(fold.unused) if fold else data
        self.test = fold.test if fold else np.zeros(len(data.labels), bool)
        self.run = Run(Settings()).resume(data=self.data, split=Split(self.test))
        self._matrices: dict[Model, Examples] = {}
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

    def real(self, model: Model) -> Examples:
        """All real rows, the test rows too, as `model` reads them."""
        if model not in self._matrices:
            self._matrices[model] = self._examples(self.data.table, self.data.labels, model)
        return self._matrices[model]

    def balanced(self, run: Run, model: Model) -> Examples:
        """The table that `balance` made, as `model` reads it."""
        new = self._examples(run.oversampled.synthetic, run.oversampled.labels, model)
        return Examples(*map(stack, zip(self.real(model), new, strict=True))).where(run.kept)

    def _examples(self, table: Frames, labels: Codes, model: Model) -> Examples:
        frame = collect(table)
        return Examples(self.features.matrix(frame, model), labels, self.features.weights(frame))
