"""LightGBM, XGBoost and CatBoost, which are optional: their defaults, categories and early stopping."""

import inspect
import sys
from importlib.util import find_spec
from typing import Any

import pandas as pd

from .._utils import threads
from ..errors import SettingsError
from ..settings import Settings
from .features import Examples, MatrixKind

KINDS: dict[str, MatrixKind] = {"lightgbm": "categoricals", "xgboost": "categoricals", "catboost": "text"}
PATIENCE = 50  # rounds without a better validation loss
MORE_ROUNDS = 20  # times as many rounds as usual are allowed when a model stops early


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
    rounds, seed = settings.train.trees * (MORE_ROUNDS if stopping else 1), settings.seed % 2**31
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


def prepare(estimator: Any, train: Examples, validation: Examples | None) -> dict[str, Any]:
    """Set a booster's threads and categories where the user has not, and return the options for its `fit`."""
    library, params, options = library_of(estimator), estimator.get_params(), dict[str, Any]()
    wanted: dict[str, Any] = {"thread_count" if library == "catboost" else "n_jobs": threads.count()}
    if library == "catboost":
        wanted["allow_writing_files"] = False
        options = {} if {"verbose", "silent", "logging_level"} & params.keys() else {"verbose": False}
        if isinstance(train.X, pd.DataFrame) and "cat_features" not in params:
            options["cat_features"] = [name for name, dtype in train.X.dtypes.items() if dtype.kind != "f"]
    estimator.set_params(**{name: value for name, value in wanted.items() if params.get(name) is None})
    if library == "xgboost":
        options["verbose"] = False
        estimator.set_params(enable_categorical=True)
    if validation is None:
        return options
    X, y, weights = validation
    if library == "catboost":
        from catboost import Pool

        categories = options.get("cat_features", params.get("cat_features"))
        return options | {"eval_set": Pool(X, y, weight=weights, cat_features=categories)}
    if library == "xgboost":
        return options | {"eval_set": [(X, y)], "sample_weight_eval_set": [weights]}
    newer = "eval_X" in inspect.signature(estimator.fit).parameters  # LightGBM 4.7 deprecates eval_set
    return {"eval_sample_weight": [weights]} | (
        {"eval_X": X, "eval_y": y} if newer else {"eval_set": [(X, y)]}
    )
