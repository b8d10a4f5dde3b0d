"""Ask any scikit-learn scorer about predictions that have been made already."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from .._utils.arrays import Codes, Floats
from ..errors import error_context


class _Recording(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted classifier that repeats its predictions for the scored rows, and notes if it had to decide."""

    def __init__(self, names: NDArray[Any], decisions: Codes, probabilities: Floats) -> None:
        self.names = names
        self.decisions = decisions
        self.probabilities = probabilities
        self.classes_ = names
        self.decided_ = False

    def predict(self, X: Any) -> NDArray[Any]:
        self.decided_ = True
        return self.names[self.decisions]

    def predict_proba(self, X: Any) -> Floats:
        return self.probabilities


@dataclass(frozen=True)
class OwnScorer:
    """A function of (estimator, X, y) by which higher is better, or the name of one of scikit-learn's.

    A function sees the classes by their own labels. A named scorer, such as `f1`, takes 1 for the positive
    class, so it sees two classes as 0 and 1.
    """

    given: Any
    classes: Sequence[Any]
    positive: int

    def __call__(
        self, labels: Codes, decisions: Codes, probabilities: Floats, weights: Floats, X: Any = None
    ) -> float | None:
        """Score rows. None if they lack a class, as many scorers would then fail or mislead."""
        if not np.bincount(labels, weights, len(self.classes)).all():
            return None
        recording = self._recording(decisions, probabilities)
        with error_context(f"The metric {self.given!r:.60} failed"):
            score = self._ask(recording, labels, weights, X)
        return score if np.isfinite(score) else None

    @cached_property
    def reads_decisions(self) -> bool:
        """Whether the score depends on the threshold, which shows in the scorer's calling `predict`."""
        labels = np.arange(2 * len(self.classes), dtype=np.int32) % len(self.classes)
        recording = self._recording(labels, np.eye(len(self.classes))[labels])
        with suppress(Exception):  # a scorer that reads the rows themselves cannot finish on these
            self._ask(recording, labels, np.ones(len(labels)), None)
            return recording.decided_
        return True

    @cached_property
    def _names(self) -> NDArray[Any]:
        """What the scorer sees in place of each class number."""
        if isinstance(self.given, str) and len(self.classes) == 2:
            return np.asarray(np.arange(2) == self.positive, int)
        return pd.Series(self.classes).to_numpy()

    def _recording(self, decisions: Codes, probabilities: Floats) -> _Recording:
        order = np.argsort(self._names)  # scikit-learn expects sorted classes
        places = np.argsort(order).astype(np.int32)
        return _Recording(self._names[order], places[decisions], probabilities[:, order])

    def _ask(self, recording: _Recording, labels: Codes, weights: Floats, X: Any) -> float:
        rows = np.zeros((len(labels), 1)) if X is None else X
        weighted = {"sample_weight": weights} if np.ptp(weights) else {}
        with catch_warnings():
            simplefilter("ignore", UndefinedMetricWarning)
            return float(get_scorer(self.given)(recording, rows, self._names[labels], **weighted))
