"""Balance rows for `BalancedClassifier` with any sampler, and average models that saw different draws."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from .._utils import threads
from .._utils.arrays import Floats, Positions
from ..errors import SettingsError
from ..modeling.folds import FoldData
from ..modeling.models import outputs
from ..steps.run import Run
from . import containers
from .balancer import Balancer


class Draw(NamedTuple):
    """Balanced rows, ready for an estimator."""

    X: Any
    y: NDArray[Any]
    source_rows: Callable[[], Positions]  # for each, the input row that it is or that it came from


def reseeded(estimator: Any, number: int) -> Any:
    """A clone for draw `number`, with other seeds. Draw 0 keeps the estimator's own."""
    copy = clone(estimator)
    seeds = {
        name: (value + number * 1_000_003) % 2**31
        for name, value in (copy.get_params() if number else {}).items()
        if name.rpartition("__")[2] in ("random_state", "random_seed", "seed")
        and isinstance(value, int | np.integer)
    }
    return copy.set_params(**seeds) if seeds else copy


class Drawer:
    """Draws from all rows or from a fold's training rows. `sampler` is the one that made the first draw."""

    def __init__(self, sampler: Any, X: Any, y: NDArray[Any]) -> None:
        self.X, self.y, self.sampler = X, y, clone(sampler)
        self.ours = isinstance(sampler, Balancer)
        # With another library's sampler, a Balancer that adds nothing validates the rows.
        balancer = self.sampler if self.ours else Balancer("none", overlap="off", enforce=False)
        balanced = balancer.fit_resample(X, y)[0]
        self.run = balancer._fitted._run
        data = self.run.data
        self.spelled = y[containers.spelling_rows(pd.Series(y), data.classes, data.labels)]
        self.first = (
            self._of_run(balanced, self.run) if self.ours else self._by_other(self.sampler, np.arange(len(y)))
        )

    def draw(self, fold: FoldData, number: int) -> Draw:
        """Draw `number` from a fold's training rows."""
        if not self.ours:
            return self._by_other(
                reseeded(self.sampler, number), np.flatnonzero(fold.run.dataset.labels >= 0)
            )
        settings = replace(self.run.chosen_settings, seed=reseeded(self.sampler, number).seed)
        with threads.limit(settings.run.threads):
            part = fold.balance(settings, in_one_piece=True)
            return self._of_run(containers.balanced_like(self.X, part), part)

    def _of_run(self, balanced: Any, run: Run) -> Draw:
        return Draw(balanced, self.spelled[run.kept_labels], lambda: run.source_rows)

    def _by_other(self, sampler: Any, rows: Positions) -> Draw:
        def source_rows() -> Positions:
            if not hasattr(sampler, "sample_indices_"):
                raise SettingsError(
                    f"{type(sampler).__name__} does not say which row each of its rows came from, so weights "
                    "and other values for each row cannot follow them. Use a steelyard.Balancer."
                )
            return np.asarray(rows[sampler.sample_indices_])

        X, y = sampler.fit_resample(containers.take(self.X, rows), self.y[rows])
        return Draw(X, np.asarray(y), source_rows)


def _members_have(method: str) -> Callable[["AveragedClassifier"], bool]:
    return lambda average: hasattr(average.estimators[0], method)


class AveragedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fitted classifiers that answer as one."""

    def __init__(self, estimators: list[Any]) -> None:
        self.estimators = estimators

    @property
    def classes_(self) -> Any:
        """The class labels."""
        return self.estimators[0].classes_

    @available_if(_members_have("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities."""
        return np.asarray(sum(outputs(member, X) for member in self.estimators) / len(self.estimators))

    @available_if(_members_have("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' margins."""
        return np.asarray(
            sum(member.decision_function(X) for member in self.estimators) / len(self.estimators)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest mean output, or with the most votes if the members only vote."""
        if hasattr(self, "predict_proba") or hasattr(self, "decision_function"):
            support = outputs(self, X)
        else:
            support = np.sum(
                [np.ravel(m.predict(X))[:, None] == self.classes_ for m in self.estimators], axis=0
            )
        return np.asarray(self.classes_[support.argmax(axis=1)])
