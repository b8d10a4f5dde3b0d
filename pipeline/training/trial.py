"""One fold of a table: scaled, cleaned and oversampled without its test rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Codes, Floats, Mask, tally
from ..blocks.frames import collect
from ..sampling.plan import Deletions, cleaned
from ..settings import Clean, Model, Settings
from ..steps.oversample import Balanced, Training, oversample, refuse_oversize
from ..steps.relations import Relations
from ..steps.run import prepare
from ..steps.split import Split
from ..steps.validate import Validated
from ..tables.splitting import Fold
from . import models
from .calibration import Held
from .features import Features, stacked, weights_of
from .folds import for_part, out_of_fold


class Examples(NamedTuple):
    matrix: Any
    labels: Codes
    weights: Floats

    def where(self, mask: Mask) -> "Examples":
        rows = np.flatnonzero(mask)
        return Examples(self.matrix[rows], self.labels[rows], self.weights[rows])


def without(data: Validated, mask: Mask) -> Validated:
    """The masked rows take no part."""
    return replace(data, labels=np.where(mask, np.int32(-1), data.labels), ranges={})


@dataclass(frozen=True)
class Trial:
    """Candidates share its transform, the features of its real rows, and what each cleaning deletes."""

    data: Validated
    held: Mask
    _matrices: dict[Model, Examples] = field(default_factory=dict)
    _deletions: dict[tuple[Clean, int], Deletions] = field(default_factory=dict)

    @staticmethod
    def of(data: Validated, fold: Fold) -> "Trial":
        return Trial(without(data, fold.unused) if fold.unused.any() else data, fold.test)

    @cached_property
    def training(self) -> Training:
        counts = tally(self.data.labels[self.held], len(self.data.classes))
        return prepare(self.data, Split(self.held, test_counts=tuple(counts.tolist())))

    @cached_property
    def frame(self) -> pd.DataFrame:
        return collect(self.data.table)

    @cached_property
    def features(self) -> Features:
        return Features.fit(self.frame[self.training.source.labels >= 0], self.training.transform, False)

    def real(self, model: Model) -> Examples:
        if model not in self._matrices:
            self._matrices[model] = self._examples(self.frame, self.data.labels, model)
        return self._matrices[model]

    def balanced(self, settings: Settings) -> Balanced:
        source, key = self.training.source, (settings.clean, settings.seed)
        whole = tally(self.data.labels, len(source.classes))
        if self.held.any():
            settings = for_part(settings, source.classes, whole, source.counts)
        refuse_oversize(self.training, settings)
        if key not in self._deletions:
            self._deletions[key] = cleaned(source, *key)
        return oversample(self.training, self._deletions[key], settings, None, whole=False)

    def examples(self, balanced: Balanced, model: Model) -> Examples:
        """The balanced table, as a model reads it."""
        real, new = self.real(model), self._examples(collect(balanced.synthetic), balanced.labels, model)
        labels, weights = np.append(real.labels, new.labels), np.append(real.weights, new.weights)
        return Examples(stacked(real.matrix, new.matrix), labels, weights).where(balanced.kept)

    def _examples(self, frame: pd.DataFrame, labels: Codes, model: Model) -> Examples:
        return Examples(self.features.matrix(frame, model), labels, self.features.weights(frame))


def held_outputs(data: Validated, model: Model, settings: Settings) -> Held:
    """What the model says of real rows when balancing and fitting have not seen them."""

    def outputs(fold: Fold) -> Floats:
        trial = Trial.of(data, fold)
        estimator = models.fit(model, *trial.examples(trial.balanced(settings), model), settings)
        return models.outputs(estimator, trial.real(model).where(fold.test).matrix)

    weights = weights_of(collect(data.table), data.named("weight"))
    return out_of_fold(outputs, Relations(data).splitter(), weights, settings.seed)
