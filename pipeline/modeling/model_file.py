"""Store a fitted estimator with some facts, in a file that can be loaded without running a pickle."""

import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle

from .._utils.atomic import atomic_write
from .._utils.locations import Location
from .._utils.user_code import importing_from
from ..errors import DataError, SettingsError, error_context
from ..settings.values import MODELS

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
]


def write_model(estimator: Any, facts: dict[str, Any], path: Location) -> bool:
    """Write the file in the skops format, and return whether loading it needs no trust.

    An estimator that holds other types, such as the user's own classes, is stored inside it as a pickle.
    """
    import skops.io

    try:
        stored = skops.io.dumps({"estimator": estimator, "facts": json.dumps(facts)})
        safe = facts["model"] in MODELS or set(skops.io.get_untrusted_types(data=stored)) <= set(TRUSTED)
    except Exception:  # skops raises many types for what it cannot store
        safe = False
    if not safe:
        with error_context(f"The model {facts['model']} cannot be stored"):
            stored = skops.io.dumps({"pickle": cloudpickle.dumps(estimator), "facts": json.dumps(facts)})
    with atomic_write(path) as new:
        _repack(stored, new)
    return safe


def read_model(path: Location, trust: bool) -> tuple[Any, dict[str, Any]]:
    """Return the estimator and the facts. A pickle is run only with `trust`."""
    import skops.io

    try:
        content = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        stored = skops.io.loads(content, trusted=TRUSTED)
        facts = json.loads(stored["facts"])
        if "pickle" not in stored:
            return stored["estimator"], facts
        if trust:
            with importing_from([Path.cwd()]):
                return pickle.loads(stored["pickle"]), facts
    except ImportError as error:
        raise SettingsError(f"The model in {path} needs {error.name}. Install it here too.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a model that Steelyard's train stage wrote: {error}") from error
    raise SettingsError(
        f"{path} holds code of its own, as a pickle, and loading it would run that code. If you trust its "
        "source, give --trust (in Python, trust=True)."
    )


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
            new.writestr(zipfile.ZipInfo(number), old.read(name), zipfile.ZIP_DEFLATED, 1)
