"""LightGBM, XGBoost and CatBoost, which are optional: their defaults, categories and early stopping."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from ..errors import SettingsError
from ..settings import Settings
from .features import Examples, MatrixKind

KINDS: dict[str, MatrixKind] = {"lightgbm": "categoricals", "xgboost": "categoricals", "catboost": "text"}
PATIENCE = 50  # rounds without a better validation score
MORE_ROUNDS = 20  # times as many rounds as usual are allowed when a model stops early
# A class that is this many times as common in the training rows as in the validation rows has been balanced.
BALANCED_FACTOR = 1.5
METRIC_NAMES = ("metric", "metrics", "eval_metric")  # the parameters by which a user may choose the score
ROUND_NAMES = ("n_estimators", "num_iterations", "num_boost_round")
TYPO_LIKENESS = 0.9  # of two names; LightGBM's real synonyms, such as colsample_bynode, are less alike


def library_of(estimator: Any) -> str | None:
    """The library whose classifier this is, or is derived from; None for any other estimator."""
    homes = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((home for home in homes if home in KINDS), None)


def check_installed(library: str) -> None:
    """Raise SettingsError, with the extra to install, if a library is missing."""
    if sys.modules.get(library, True) is None or find_spec(library) is None:
        raise SettingsError(
            f"The model {library} is not installed. Install Steelyard with its [{library}] extra, "
            f"or run `pip install {library}`."
        )


def make(library: str, settings: Settings, stopping: bool) -> Any:
    """A classifier at its library's defaults, but quiet and repeatable."""
    rounds = settings.train.trees * (MORE_ROUNDS if stopping else 1)
    seed = settings.seed % 2**31
    stop = {"early_stopping_rounds": PATIENCE} if stopping else {}
    if library == "lightgbm":
        from lightgbm import LGBMClassifier

        repeatable = {"deterministic": True, "force_col_wise": True}
        return LGBMClassifier(n_estimators=rounds, random_state=seed, verbose=-1, **repeatable, **stop)
    if library == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=rounds, random_state=seed, **stop)
    from catboost import CatBoostClassifier

    # Its own learning rate depends on the rounds, and is meant for a thousand.
    return CatBoostClassifier(iterations=rounds, learning_rate=0.1, random_seed=seed, **stop)


def check_spelling(estimator: Any, params: Mapping[str, Any]) -> None:
    """Raise ValueError for a near miss of a parameter's name, which a booster would ignore."""
    known = list(inspect.signature(type(estimator)).parameters) + list(estimator.get_params())
    for name in params.keys() - set(known):
        for meant in get_close_matches(name, known, n=1, cutoff=TYPO_LIKENESS):
            raise ValueError(f"it has no parameter {name!r}. Did you mean {meant!r}?")


def declared_categories(estimator: Any, columns: Sequence[Any]) -> list[Any]:
    """The `columns` that CatBoost's `cat_features` gives, by name or by position."""
    given = estimator.get_params().get("cat_features") if library_of(estimator) == "catboost" else None
    chosen = set() if given is None else set(given)
    return [name for position, name in enumerate(columns) if name in chosen or position in chosen]


def keep_rounds(estimator: Any, fitted: Any) -> None:
    """Have an unfitted booster grow as many rounds as `fitted` kept, without stopping early."""
    library = library_of(estimator)
    params = estimator.get_params()
    if library == "catboost":
        used = fitted.get_all_params()
        estimator.set_params(iterations=fitted.tree_count_, use_best_model=False)
        # CatBoost would choose these anew from the number of rounds.
        estimator.set_params(**{name: used[name] for name in ("learning_rate", "leaf_estimation_iterations")})
        return
    if library == "lightgbm":
        rounds = fitted.best_iteration_ or fitted.n_iter_
    else:
        rounds = getattr(fitted, "best_iteration", fitted.get_booster().num_boosted_rounds() - 1) + 1
    estimator.set_params(**{name: None for name in params if name.startswith("early_stopping_round")})
    estimator.set_params(**{name: rounds for name in params if name in ROUND_NAMES})


def stops_by_rank(train: Examples, validation: Examples) -> bool:
    """Whether early stopping must go by ROC AUC, as the training rows were balanced.

    A booster soon tells synthetic rows from real ones, and gives real rare rows ever lower probabilities.
    Their log loss then rises from the first trees on, while their order still improves. For a model of the
    real rows, log loss is the steadier score.
    """
    trained = np.bincount(train.y, train.weights) / train.weights.sum()
    real = np.bincount(validation.y, validation.weights) / validation.weights.sum()
    return bool((trained > BALANCED_FACTOR * real).any())


def prepare(estimator: Any, train: Examples, validation: Examples | None) -> dict[str, Any]:
    """Set a booster's threads, categories and stopping score, and return the options for its `fit`."""
    library = library_of(estimator)
    params = estimator.get_params()
    thread_setting = "thread_count" if library == "catboost" else "n_jobs"
    if params.get(thread_setting) is None:
        estimator.set_params(**{thread_setting: threads.count()})
    has_metric = any(params.get(name) is not None for name in METRIC_NAMES)
    by_rank = validation is not None and not has_metric and stops_by_rank(train, validation)
    if library == "lightgbm":
        return _prepare_lightgbm(estimator, validation, by_rank)
    if library == "xgboost":
        return _prepare_xgboost(estimator, validation, by_rank)
    return _prepare_catboost(estimator, train, validation, by_rank)


def _prepare_lightgbm(estimator: Any, validation: Examples | None, by_rank: bool) -> dict[str, Any]:
    if validation is None:
        return {}
    if by_rank:
        estimator.set_params(metric="auc" if validation.y.max() == 1 else "auc_mu")
    options: dict[str, Any] = {"eval_sample_weight": [validation.weights]}
    if "eval_X" in inspect.signature(sys.modules["lightgbm"].LGBMClassifier.fit).parameters:
        return options | {"eval_X": validation.X, "eval_y": validation.y}
    return options | {"eval_set": [(validation.X, validation.y)]}  # before LightGBM 4.7


def _prepare_xgboost(estimator: Any, validation: Examples | None, by_rank: bool) -> dict[str, Any]:
    estimator.set_params(enable_categorical=True)
    if validation is None:
        return {"verbose": False}
    if by_rank:
        estimator.set_params(eval_metric="auc")
    return {
        "verbose": False,
        "eval_set": [(validation.X, validation.y)],
        "sample_weight_eval_set": [validation.weights],
    }


def _prepare_catboost(
    estimator: Any, train: Examples, validation: Examples | None, by_rank: bool
) -> dict[str, Any]:
    from catboost import Pool

    params = estimator.get_params()
    options: dict[str, Any] = {}
    if "allow_writing_files" not in params:
        estimator.set_params(allow_writing_files=False)
    if not params.keys() & {"verbose", "silent", "logging_level"}:
        options["verbose"] = False
    # The matrix has other names and positions than the user's table, so its own categories are named.
    is_table = isinstance(train.X, pd.DataFrame)
    categories = [name for name, dtype in train.X.dtypes.items() if dtype.kind != "f"] if is_table else []
    estimator.set_params(cat_features=categories)
    if by_rank:
        estimator.set_params(eval_metric="AUC")
    if validation is not None:
        options["eval_set"] = Pool(
            validation.X, validation.y, weight=validation.weights, cat_features=categories
        )
    return options
