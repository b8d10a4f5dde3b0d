"""Balance rows for `BalancedClassifier` with any sampler, and average models that saw different draws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from .._utils import threads
from .._utils.arrays import Floats, Mask, Positions
from ..errors import SettingsError
from ..modeling.folds import FoldData
from ..modeling.protocols import next_seed, outputs, reseeded, unfitted_copy
from ..steps.run import Run
from . import containers
from .balancer import Balancer


@dataclass(frozen=True)
class Draw:
    """Balanced rows, ready for an estimator. They are ours, from a `run`, or another sampler's."""

    X: Any
    y: NDArray[Any]
    run: Run | None = None
    sources: Positions | None = None  # of another sampler's rows, if it tells

    @property
    def is_traced(self) -> bool:
        """Whether it is known where each row came from."""
        return self.run is not None or self.sources is not None

    def source_rows(self) -> Positions:
        """For each row, the input row that it is or that it came from."""
        if self.run is not None:
            return self.run.source_rows
        if self.sources is None:
            raise SettingsError(
                "The balancer does not say which row each of its rows came from, so weights and other values "
                "for each row cannot follow them. Use a steelyard.Balancer."
            )
        return self.sources

    def real_rows(self) -> Mask:
        """Which rows are the input's own. Of another sampler's rows from one source, that is the first."""
        if self.run is not None:
            return np.asarray(self.run.output_rows < len(self.run.data.labels))
        return ~pd.Index(self.source_rows()).duplicated()


class Drawer:
    """Draws from all rows or from a fold's training rows. `sampler` is the one that made the first draw."""

    def __init__(self, sampler: Any, X: Any, y: NDArray[Any]) -> None:
        self.X = X
        self.y = y
        self.sampler = unfitted_copy(sampler)
        self.ours = isinstance(sampler, Balancer)
        # With another library's sampler, a Balancer that adds nothing validates the rows.
        balancer = self.sampler if self.ours else Balancer("none", overlap="off", enforce=False)
        balanced = balancer.fit_resample(X, y)[0]
        run = balancer._fitted._run
        self.data = run.data
        self.settings = run.chosen_settings
        self.spelled = y[containers.spelling_rows(pd.Series(y), run.data.classes, run.data.labels)]
        if self.ours:
            self.first = Draw(balanced, self.spelled[run.kept_labels], run)
        else:
            self.first = self._by_other(self.sampler, np.arange(len(y)))

    def draw(self, fold: FoldData, number: int) -> Draw:
        """Draw `number` from a fold's training rows."""
        if not self.ours:
            rows = np.flatnonzero(fold.run.dataset.labels >= 0)
            return self._by_other(reseeded(self.sampler, number), rows)
        settings = replace(self.settings, seed=next_seed(self.settings.seed, number))
        with threads.limit(settings.run.threads):
            run = fold.balance(settings, in_one_piece=True)
            return Draw(containers.balanced_like(self.X, run), self.spelled[run.kept_labels], run)

    def __getstate__(self) -> dict[str, Any]:
        """A search's worker processes draw their own rows."""
        return vars(self) | {"first": None}

    def _by_other(self, sampler: Any, rows: Positions) -> Draw:
        X, y = sampler.fit_resample(containers.take(self.X, rows), self.y[rows])
        sources = rows[sampler.sample_indices_] if hasattr(sampler, "sample_indices_") else None
        return Draw(X, np.asarray(y), sources=sources)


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
        support = np.sum([outputs(member, X) for member in self.estimators], axis=0)
        return np.asarray(self.classes_[support.argmax(axis=1)])
