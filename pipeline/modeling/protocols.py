"""scikit-learn's conventions for any estimator: copies, seeds, sample weights, outputs and decisions."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from .._utils.arrays import Codes, Floats

SEED_NAMES = ("random_state", "random_seed", "seed")  # scikit-learn's, CatBoost's and the older boosters'
# Exactly these classes decide for the likeliest class, so their `predict` need not be run as well.
LIKELIEST = (
    ("sklearn", "RandomForestClassifier"),
    ("sklearn", "LogisticRegression"),
    ("sklearn", "HistGradientBoostingClassifier"),
    ("lightgbm", "LGBMClassifier"),
    ("xgboost", "XGBClassifier"),
    ("catboost", "CatBoostClassifier"),
)


def unfitted_copy(value: Any) -> Any:
    """`clone`, also for an estimator whose constructor copies an argument, as CatBoost's `cat_features`."""
    try:
        return clone(value, safe=False)
    except RuntimeError:
        if isinstance(value, list | tuple):
            return type(value)(map(unfitted_copy, value))
        params = value.get_params(deep=False)
        return type(value)(**{name: unfitted_copy(param) for name, param in params.items()})


def params_of(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters, with those of the estimators inside it."""
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def parts_of(estimator: Any) -> list[Any]:
    """An estimator, and every estimator inside it."""
    inside = (value for value in params_of(estimator).values() if not isinstance(value, type))
    return [estimator, *(value for value in inside if hasattr(value, "fit"))]


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, in which every `random_state` that was left open is set."""
    copy = unfitted_copy(estimator)
    unset = [
        name for name, value in params_of(copy).items() if _bare(name) == "random_state" and value is None
    ]
    if unset:
        copy.set_params(**dict.fromkeys(unset, seed))
    return copy


def reseeded(estimator: Any, number: int) -> Any:
    """An unfitted copy for draw `number`, in which every seed is another. Draw 0 keeps the seeds."""
    copy = unfitted_copy(estimator)
    seeds = {
        name: next_seed(value, number)
        for name, value in params_of(copy).items()
        if _bare(name) in SEED_NAMES and isinstance(value, int | np.integer)
    }
    if seeds and number:
        copy.set_params(**seeds)
    return copy


def next_seed(seed: Any, number: int) -> int:
    """The seed of draw `number`. Draws of nearby seeds, such as 0 and 1, share none."""
    return (int(seed) + number * 1_000_003) % 2**31 if number else int(seed)


def _bare(name: str) -> str:
    return name.rpartition("__")[2]


def routes_metadata() -> bool:
    """Whether the user has turned on scikit-learn's metadata routing."""
    return bool(get_config()["enable_metadata_routing"])


def is_search(estimator: Any) -> bool:
    """Whether an estimator searches for the parameters of another, as GridSearchCV does.

    Searches of other libraries have the same parameters, but no public class in common.
    """
    if isinstance(estimator, TunedThresholdClassifierCV):
        return False
    return {"estimator", "cv", "scoring", "refit"} <= params_of(estimator).keys()


def requesting_weights(estimator: Any) -> Any:
    """Under metadata routing, settle the requests for weights that were left open. It changes the estimator.

    Classifiers are fitted with the weights and other steps are not, as in a Pipeline without routing.
    """
    for part in parts_of(estimator) if routes_metadata() else ():
        routing = get_routing_for_object(part)
        if isinstance(routing, MetadataRouter):
            continue
        if routing.fit.requests.get("sample_weight", False) is None:
            part.set_fit_request(sample_weight=is_classifier(part))
        if routing.score.requests.get("sample_weight", False) is None:
            part.set_score_request(sample_weight=True)
    return estimator


def routes_weights_past(estimator: Any) -> bool:
    """Whether metadata routing would fit no step with the weights, and give them to a scorer at most."""
    if not routes_metadata() or not hasattr(estimator, "get_metadata_routing"):
        return False
    parts = parts_of(requesting_weights(unfitted_copy(estimator)))
    plain = (part for part in parts if not isinstance(get_routing_for_object(part), MetadataRouter))
    return not any(get_routing_for_object(part).fit.requests.get("sample_weight") for part in plain)


def fit_keyword(estimator: Any, name: str) -> str:
    """The keyword by which `fit` takes metadata such as weights. Without routing, it names the last step."""
    if routes_metadata():
        return name
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return f"{step}__{fit_keyword(last, name)}"
    return fit_keyword(estimator.estimator, name) if is_search(estimator) else name


def gives_probabilities(estimator: Any) -> bool:
    """Whether an estimator has `predict_proba`."""
    return hasattr(estimator, "predict_proba")


def outputs(estimator: Any, matrix: Any) -> Floats:
    """An estimator's probabilities, or else its margins, or else its votes, with a column for each class."""
    if gives_probabilities(estimator):
        found = np.asarray(estimator.predict_proba(matrix))
        # float32 probabilities do not add up to 1 in float64.
        return found if found.dtype == np.float64 else found / found.sum(axis=1, keepdims=True, dtype=float)
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(matrix), np.float64)
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2
    votes = np.ravel(estimator.predict(matrix))[:, None] == estimator.classes_
    return np.asarray(votes, np.float64)


def own_decisions(estimator: Any, matrix: Any, found: Floats) -> Codes:
    """The class numbers that an estimator decides on by itself. `found` are its `outputs` for the matrix."""
    kind = type(estimator)
    if (kind.__module__.partition(".")[0], kind.__name__) in LIKELIEST:
        return np.asarray(found.argmax(axis=1), np.int32)
    return np.asarray(np.ravel(estimator.predict(matrix)), np.int32)
