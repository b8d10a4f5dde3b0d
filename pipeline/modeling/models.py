"""The train stage's models. Each gives the same result on any number of threads."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes, Floats
from ..errors import DataError
from ..settings import Model, Settings


def fit(
    model: Model, matrix: Any, labels: Codes, weights: Floats, settings: Settings, out_of_bag: bool = False
) -> Any:
    """Fit one of the models. `out_of_bag` has a forest record its out-of-bag votes."""
    if not np.bincount(labels, weights).all():
        raise DataError("A class has no weight in the training rows. Give some of its rows a weight above 0.")
    estimator = _estimator(model, matrix.shape, settings)
    # Only the weights' proportions count, so their unit cannot change how much a model is regularised.
    relative = None if np.ptp(weights) == 0 else weights / weights.mean()
    if model == "boosting":
        with _openmp().limit(limits=1):
            return estimator.fit(matrix, labels, sample_weight=relative)
    if model != "forest":
        return estimator.fit(matrix, labels, sample_weight=relative)
    if out_of_bag:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
            estimator.set_params(oob_score=True).fit(matrix, labels, sample_weight=relative)
    else:
        estimator.fit(matrix, labels, sample_weight=relative)
    return estimator.set_params(n_jobs=1)  # threads would add the trees' votes in any order


def _estimator(model: Model, shape: tuple[int, int], settings: Settings) -> Any:
    if model == "forest":
        from sklearn.ensemble import RandomForestClassifier

        # Wang, Dai, Shen and Xuan 2021: Gini, and log2(features) + 1 of them tried at each split.
        return RandomForestClassifier(
            settings.train.trees,
            criterion="gini",
            max_features=int(np.log2(shape[1])) + 1,
            n_jobs=threads.count(),
            random_state=settings.seed,
        )
    if model == "svm":
        from sklearn.svm import SVC

        return SVC(kernel="rbf", random_state=settings.seed)  # Xie, Liang, Dong, Tan and Zhang 2019
    if model == "logistic":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=5000)
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Early stopping would validate on synthetic rows.
    return HistGradientBoostingClassifier(early_stopping=False, random_state=settings.seed)


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def take_out_of_bag_error(forest: Any, labels: Codes) -> float | None:
    """Return a forest's out-of-bag error, and delete its votes so that they are not stored with it."""
    votes = vars(forest).pop("oob_decision_function_")
    voted = votes.sum(axis=1) > 0
    return float((votes[voted].argmax(axis=1) != labels[voted]).mean()) if voted.any() else None


def gives_probabilities(estimator: Any) -> bool:
    """Whether an estimator has `predict_proba`."""
    return hasattr(estimator, "predict_proba")


def outputs(estimator: Any, matrix: Any) -> Floats:
    """An estimator's probabilities, or else its margins, with a column for each class."""
    if gives_probabilities(estimator):
        return np.asarray(estimator.predict_proba(matrix), np.float64)
    margins = np.asarray(estimator.decision_function(matrix), np.float64)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2
