"""Keep synthetic rows out of the scores of an estimator that cross-validates inside `BalancedClassifier`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import PredefinedSplit, StratifiedShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from .._utils.arrays import Floats, Positions
from ..errors import SettingsError
from ..modeling.decisions import DecisionRule
from ..modeling.folds import Splits, splits_of
from ..modeling.protocols import is_search, outputs, params_of, parts_of, unfitted_copy
from . import containers
from .draws import Draw

# Balances some of the real rows, and fits a copy of an estimator on the result.
FitOnRows = Callable[[Any, Positions], tuple[Any, DecisionRule]]


def steps_of(estimator: Any, path: str = "") -> list[tuple[str, Any]]:
    """The steps of a Pipeline, however nested, each with its name in `get_params`; or the estimator alone."""
    if not isinstance(estimator, Pipeline):
        return [(path, estimator)]
    prefix = f"{path}__" if path else ""
    return [found for name, step in estimator.steps for found in steps_of(step, prefix + name)]


def _has_folds(estimator: Any) -> bool:
    cv = params_of(estimator).get("cv", "prefit")
    return not isinstance(cv, str)


def _chooses_by_score(estimator: Any) -> bool:
    """Whether an estimator tunes something on folds of its own, as LogisticRegressionCV and RFECV do."""
    return _has_folds(estimator) and "scoring" in params_of(estimator)


def _wrong_nesting(part: Any, reason: str) -> SettingsError:
    name = type(part).__name__
    return SettingsError(
        f"{name} would be scored on synthetic rows, as {reason}. Tune from the outside, so that balancing "
        "happens inside each fold: GridSearchCV(BalancedClassifier(estimator), {'estimator__C': [0.1, 1]})."
    )


def check_nesting(estimator: Any) -> None:
    """Raise SettingsError if something would be tuned on folds that cannot be kept free of synthetic rows."""
    *before, (_, last) = steps_of(estimator)
    steps = [step for _, step in before]
    if is_search(last):
        check_nesting(last.estimator)
    else:
        steps.append(last)
    for step in steps:
        if is_search(step):
            raise _wrong_nesting(step, "it is not the last step")
        for part in filter(_chooses_by_score, parts_of(step)[1:]):
            raise _wrong_nesting(part, f"it is inside {type(step).__name__}")


class RealFolds:
    """Gives the steps that cross-validate folds that are cut from the real rows."""

    def __init__(self, X: Any, y: Any, groups: Any) -> None:
        self._X = X
        self._y = y
        self._groups = None if groups is None else np.asarray(groups)

    def splits(self, cv: Any, rows: Positions) -> Splits:
        """The folds that a step's `cv` makes of some real rows, as positions among all."""
        if isinstance(cv, float):  # TunedThresholdClassifierCV's way to ask for one split
            cv = StratifiedShuffleSplit(1, test_size=cv, random_state=0)
        if isinstance(cv, Iterable | PredefinedSplit):  # which know the rows by position
            rows = np.arange(len(self._y))
        groups = None if self._groups is None else self._groups[rows]
        splits = splits_of(cv, containers.take(self._X, rows), self._y[rows], groups)
        return [(rows[train], rows[test]) for train, test in splits]

    @contextmanager
    def given_to(self, estimator: Any, draw: Draw) -> Iterator[None]:
        """In this block, a synthetic row trains with its base row, and nothing is chosen by its score."""
        steps = steps_of(estimator)
        # A sampler among the steps, as imbalanced-learn's Pipeline allows, would move the rows again.
        is_traced = draw.is_traced and not any(hasattr(step, "fit_resample") for _, step in steps)
        own = {}
        for name, step in steps:
            if _chooses_by_score(step) and not is_traced:
                raise _wrong_nesting(step, "the sampler does not say which of its rows are real")
            if is_traced and _has_folds(step) and (_chooses_by_score(step) or is_classifier(step)):
                own[name] = step.cv
                step.cv = self._splits_of_draw(step, draw)
        yield
        fitted = dict(steps_of(estimator))  # a Pipeline may have cloned its steps
        for name, cv in own.items():
            fitted[name].cv = cv

    def _splits_of_draw(self, step: Any, draw: Draw) -> Splits:
        sources = draw.source_rows()
        # Calibrating and stacking need a prediction of every row, and choose nothing.
        testable = draw.real_rows() if _chooses_by_score(step) else True
        splits = [
            (np.flatnonzero(np.isin(sources, train)), np.flatnonzero(np.isin(sources, test) & testable))
            for train, test in self.splits(step.cv, np.unique(sources))
        ]
        return [(train, test) for train, test in splits if len(train) and len(test)]


class FinishedSearch:
    """A search, such as GridSearchCV, that has balanced inside its folds and scored only real rows.

    `estimator` is the search, or a Pipeline that ends in it. `best` is the same with the search's choice in
    its place, unfitted.
    """

    def __init__(
        self, estimator: Any, fit_on: FitOnRows, folds: RealFolds, X: Any, y: Any, weights: Any
    ) -> None:
        rows = np.arange(len(y))
        self._path, given = steps_of(estimator)[-1]
        whole = self._with_last(unfitted_copy(estimator), unfitted_copy(given.estimator))
        trial = _Trial(whole, self._path, fit_on)
        search = unfitted_copy(given).set_params(estimator=trial, cv=folds.splits(given.cv, rows))
        weighted = {} if weights is None else {"sample_weight": weights}
        with config_context(enable_metadata_routing=False):  # the trials route their own
            search.fit(X, y, rows=rows, **weighted)
        self.best = unfitted_copy(trial).set_params(**unfitted_copy(search.best_params_)).whole
        # The trials hold the training rows, which a fitted model must not keep.
        self._search = search.set_params(estimator=given.estimator, cv=given.cv)
        if given.scoring is None:
            search.scorer_ = check_scoring(given.estimator)

    def around(self, fitted: Any) -> Any:
        """`best` once it is fitted, in the shape that the user gave: with the search as its last step."""
        search = copy(self._search)
        search.best_estimator_ = params_of(fitted)[self._path] if self._path else fitted
        return self._with_last(fitted, search)

    def _with_last(self, whole: Any, last: Any) -> Any:
        return whole.set_params(**{self._path: last}) if self._path else last


def _last_has(method: str) -> Callable[["_Trial"], bool]:
    return lambda trial: hasattr(getattr(trial, "fitted_", trial.whole), method)


class _Trial(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What a search fits in place of its estimator. It has the same parameters, and balances first."""

    def __init__(self, whole: Any, path: str, fit_on: FitOnRows) -> None:
        self.whole = whole
        self.path = path
        self.fit_on = fit_on

    @property
    def _searched(self) -> Any:
        return params_of(self.whole)[self.path] if self.path else self.whole

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._searched.get_params(deep))

    def set_params(self, **params: Any) -> Self:
        self._searched.set_params(**params)
        return self

    def __sklearn_clone__(self) -> "_Trial":
        return _Trial(unfitted_copy(self.whole), self.path, self.fit_on)

    def __repr__(self) -> str:
        return repr(self._searched)

    def fit(self, X: Any, y: Any, rows: Positions, sample_weight: Any = None) -> Self:
        """`rows` are the positions of X among the real rows, which `fit_on` knows, with their weights."""
        self.fitted_, self.rule_ = self.fit_on(self.whole, rows)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Any) -> Any:
        return np.ravel(self.fitted_.predict(X)).astype(self.classes_.dtype)

    @available_if(_last_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return self.rule_.probabilities(outputs(self.fitted_, X))

    @available_if(_last_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.fitted_.decision_function(X)
