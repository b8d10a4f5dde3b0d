"""Free a fitted estimator of the machine and the moment at which it was trained.

The boosters record their number of threads, and CatBoost also a random ID and the time. Those would make the
bytes of equal models differ, and have a server predict with the training machine's threads. They also log
their losses, whose last digits depend on how the threads added them up.
"""

import json
import re
from copy import deepcopy
from typing import Any

from . import boosters

THREAD_COUNTS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")  # a setting and its aliases
LOSS_DECIMALS = 8


def portable_copy(estimator: Any) -> Any:
    """A copy in which every booster, however deeply nested, predicts on one thread and has no such record."""
    copies: dict[int, Any] = {}
    copy = deepcopy(estimator, copies)  # which leaves each object that it made in `copies`
    for part in list(copies.values()):
        library = boosters.library_of(part)
        if library and hasattr(part, "predict_proba"):
            _CLEANERS[library](part)
    return copy


def _one_thread(estimator: Any) -> None:
    params = estimator.get_params()
    estimator.set_params(**{name: 1 for name in THREAD_COUNTS if name in params})


def _round_losses(log: Any) -> Any:
    """Round the numbers in nested dicts and lists, in place."""
    if isinstance(log, dict | list):
        for key in log.keys() if isinstance(log, dict) else range(len(log)):
            log[key] = _round_losses(log[key])
    return round(log, LOSS_DECIMALS) if isinstance(log, float) else log


def _clean_xgboost(estimator: Any) -> None:
    _one_thread(estimator)
    _round_losses(getattr(estimator, "evals_result_", None))
    if hasattr(estimator, "best_score"):
        estimator.get_booster().best_score = _round_losses(estimator.best_score)


def _clean_lightgbm(estimator: Any) -> None:
    _one_thread(estimator)
    if estimator.__sklearn_is_fitted__():
        booster = estimator.booster_
        text = booster.model_to_string(num_iteration=-1)
        booster.model_from_string(re.sub(r"\[num_threads: -?\d+\]", "[num_threads: 1]", text))
        booster.params.update({name: 1 for name in THREAD_COUNTS if name in booster.params})
        _round_losses([estimator.evals_result_, estimator.best_score_, booster.best_score])


def _clean_catboost(estimator: Any) -> None:
    """CatBoost's threads are its own, and it does not predict with those that it was trained with."""
    if not estimator.is_fitted():
        return
    metadata = estimator.get_metadata()
    for key in {"model_guid", "train_finish_time"} & set(metadata):
        del metadata[key]
    params = json.loads(metadata["params"])
    params["flat_params"].pop("thread_count", None)
    params["system_options"]["thread_count"] = 1
    metadata["params"] = json.dumps(params, sort_keys=True)
    if "training" in metadata:
        metadata["training"] = json.dumps(_round_losses(json.loads(metadata["training"])), sort_keys=True)
    estimator.__setstate__({"thread_count": -1})  # set_params refuses a fitted model


_CLEANERS = {"lightgbm": _clean_lightgbm, "xgboost": _clean_xgboost, "catboost": _clean_catboost}
