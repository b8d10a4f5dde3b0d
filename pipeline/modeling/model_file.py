"""Store a fitted estimator with some facts, in a file that can be loaded without running a pickle."""

import io
import json
import pickle
import re
import zipfile
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from .._utils.atomic import atomic_write
from .._utils.locations import Location
from .._utils.user_code import importing_from
from ..errors import DataError, SettingsError, SteelyardError, error_context
from ..version import VERSION
from . import boosters

# Free a fitted estimator of the machine and the moment at which it was trained.
#
# The boosters record their number of threads, and CatBoost also a random ID and the time. Those would make
# the bytes of equal models differ, and have a server predict with the training machine's threads. They also
# log their losses, whose last digits depend on how the threads added them up.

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


FORMAT = 4  # as the releases of the same version. The files of earlier versions name none
# What the named models and scikit-learn's common ones hold, beyond the types that skops trusts by itself.
TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "catboost.core.CatBoostClassifier",
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
]


class StoredModel(NamedTuple):
    """What a model file holds."""

    estimator: Any
    facts: dict[str, Any]  # stored as JSON
    seen: NDArray[np.uint32] | None  # the hashes of the real rows that it was fitted on


def write_model(model: StoredModel, path: Location) -> bool:
    """Write the file in the skops format, and return whether loading it needs no trust.

    An estimator that holds other types, such as the user's own classes, is stored inside it as a pickle.
    """
    import skops.io

    rest = {"facts": json.dumps({"format": FORMAT, "steelyard": VERSION} | model.facts), "seen": model.seen}
    with error_context(f"The model {model.facts['model']} cannot be stored"):
        estimator = portable_copy(model.estimator)
        try:
            stored = skops.io.dumps({"estimator": estimator} | rest)
            safe = set(skops.io.get_untrusted_types(data=stored)) <= set(TRUSTED)
        except Exception:  # skops raises many types for what it cannot store
            safe = False
        if not safe:
            stored = skops.io.dumps({"pickle": cloudpickle.dumps(estimator)} | rest)
    with atomic_write(path) as new:
        _repack(stored, new)
    return safe


def read_model(path: Location, trust: bool) -> StoredModel:
    """Read a file of any version so far, with its facts in today's form. Only `trust` runs a pickle."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        return _parse(content, str(path), trust)
    except SteelyardError:
        raise
    except ImportError as error:
        raise SettingsError(f"The model in {path} needs {error.name}. Install it here too.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a model that Steelyard's train stage wrote: {error}") from error


def _parse(content: bytes, name: str, trust: bool) -> StoredModel:
    import skops.io

    with (
        zipfile.ZipFile(io.BytesIO(content)) as archive,
        _one_thread_for_boosters(archive.read("schema.json")),
    ):
        stored = skops.io.loads(content, trusted=TRUSTED)
    facts = json.loads(stored["facts"])
    if facts.get("format", 0) > FORMAT:
        raise DataError(
            f"The model {name} has format {facts['format']}, which Steelyard {VERSION} cannot read. "
            f"Upgrade Steelyard to {facts['steelyard']}, which wrote it."
        )
    if "pickle" not in stored:
        estimator = stored["estimator"]
    elif trust:
        with importing_from([Path.cwd()]), _one_thread_for_boosters(stored["pickle"]):
            estimator = pickle.loads(stored["pickle"])
    else:
        raise SettingsError(
            f"{name} holds code of its own, as a pickle, and loading it would run that code. If you trust "
            "its source, give --trust (in Python, trust=True)."
        )
    if "format" in facts:
        return StoredModel(estimator, facts, stored["seen"])
    with threadpool_limits(1, "openmp"):
        return StoredModel(portable_copy(estimator), _migrated(facts), None)


def _one_thread_for_boosters(stored: bytes) -> Any:
    """A context in which the boosters in `stored` are parsed without OpenMP's threads (see `inference`).

    Only a library that is loaded can be limited, so they are imported first.
    """
    for library in boosters.KINDS:
        if re.search(rf"{library}\.(basic|core)".encode(), stored):
            import_module(library)
    return threadpool_limits(1, "openmp")


def _migrated(facts: dict[str, Any]) -> dict[str, Any]:
    """The facts of a model of version 0.3.0 or earlier, with which it predicts as it did.

    Two keys were renamed so that those versions refuse a newer model, which they would scale wrongly.
    """
    absent: dict[str, Any] = {"reading": {}, "schema": None, "python_schema": False, "profile": None}
    return (absent | facts) | {
        "columns": facts["transform"],
        "normalized": facts["scaled"],
        "matrix": facts.get("matrix")
        or ("codes" if facts["model"] in ("forest", "boosting") else "indicators"),
        "steelyard": "0.3.0 or earlier",
        "typical_codes": None,
        "before_format_4": True,
        "training": {},
    }


def _repack(stored: bytes, path: Path) -> None:
    """Rewrite a skops archive without the memory addresses and dates that would make its bytes vary."""
    numbers: dict[int, int] = {}
    files: dict[str, str] = {}

    def renumbered(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("__id__"), int):
            node["__id__"] = numbers.setdefault(node["__id__"], len(numbers) + 1)
        if isinstance(node.get("file"), str):
            node["file"] = files.setdefault(node["file"], f"{len(files)}{Path(node['file']).suffix}")
        return node

    with zipfile.ZipFile(io.BytesIO(stored)) as old, zipfile.ZipFile(path, "w") as new:
        schema = json.dumps(json.loads(old.read("schema.json"), object_hook=renumbered))
        new.writestr(zipfile.ZipInfo("schema.json"), schema, zipfile.ZIP_DEFLATED, 1)
        for name, number in files.items():
            content = _with_zero_padding(old.read(name)) if name.endswith(".npy") else old.read(name)
            new.writestr(zipfile.ZipInfo(number), content, zipfile.ZIP_DEFLATED, 1)


def _with_zero_padding(stored: bytes) -> bytes:
    """Clear the arbitrary bytes between the fields of an array of records, such as a tree's nodes."""
    if b"'descr': [" not in stored[:64]:  # the header of a plain array
        return stored
    records = np.load(io.BytesIO(stored))
    cleared = np.zeros(records.shape, records.dtype)
    for name in records.dtype.names:
        cleared[name] = records[name]
    written = io.BytesIO()
    np.save(written, cleared)
    return written.getvalue()
