"""The train stage's model: how it predicts, and how it is stored without pickles."""

import io
import json
import zipfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Codes, Floats
from .._utils.atomic import atomic_write
from ..errors import DataError, SettingsError
from ..preprocessing.transform import Transform
from ..settings import Model
from .decisions import DecisionRule
from .features import Features
from .models import outputs

# All that the four models hold beyond what skops trusts by itself.
TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
]


@dataclass(frozen=True)
class Predictor:
    """The model of the train stage, as `steelyard.load_model` returns it.

    Attributes
    ----------
    classes : list
        The class labels, in the order of the columns of `predict_proba`.
    model : str
        The value of `train.model` that it was fitted with.
    estimator : classifier
        The fitted estimator. It reads an encoded matrix, and its probabilities are not calibrated.
    """

    model: Model
    estimator: Any
    features: Features
    decision_rule: DecisionRule
    classes: list[Any]

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        """Estimate each class's probability at the real prevalence.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows as `Release.apply` returns them. Rows that are plainly in other units are a DataError.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        self.features.check_units(rows)
        return self.read(rows)[0]

    def predict(self, rows: pd.DataFrame) -> NDArray[Any]:
        """Decide each row's class by the model's threshold.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows as `Release.apply` returns them. Rows that are plainly in other units are a DataError.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self.features.check_units(rows)
        return pd.Series(self.classes).to_numpy()[self.read(rows)[1]]

    def read(self, rows: pd.DataFrame) -> tuple[Floats, Codes]:
        """Return each row's probabilities and decided class number, without checking the rows' units."""
        if not len(rows):
            return np.empty((0, len(self.classes))), np.empty(0, np.int32)
        with threads.limit(None):
            matrix = self.features.matrix(rows, self.model)
            found = outputs(self.estimator, matrix)
            decided = (
                self.estimator.predict(matrix)
                if self.decision_rule.defers
                else self.decision_rule.decisions(found)
            )
            return self.decision_rule.probabilities(found), decided

    def save(self, path: Path) -> None:
        """Write the model in the skops format. The same model gives the same bytes."""
        import skops.io

        facts = {
            "model": self.model,
            "classes": self.classes,
            "decider": self.decision_rule.to_json(),
            "transform": self.features.transform.to_json(),
            "scaled": self.features.scaled,
            "medians": self.features.medians,
        }
        stored = skops.io.dumps({"estimator": self.estimator, "facts": json.dumps(facts)})
        with atomic_write(path) as new:
            _repack(stored, new)


def load_model(path: str | PathLike[str]) -> Predictor:
    """Load the model that the train stage wrote. No pickle is run.

    Parameters
    ----------
    path : str or path
        The model file, such as `artifacts/train/model.skops`.

    Returns
    -------
    Predictor

    Raises
    ------
    DataError
        If the file is damaged, or holds any type that the train stage does not write.

    Examples
    --------
    >>> rows = steelyard.load_release("artifacts/release").apply("new.csv").table  # doctest: +SKIP
    >>> steelyard.load_model("artifacts/train/model.skops").predict(rows)  # doctest: +SKIP
    """
    import skops.io

    try:
        stored = skops.io.load(path, trusted=TRUSTED)
        facts = json.loads(stored["facts"])
        features = Features(Transform.from_json(facts["transform"]), facts["scaled"], facts["medians"])
        decision_rule = DecisionRule.from_json(facts["decider"])
        return Predictor(facts["model"], stored["estimator"], features, decision_rule, facts["classes"])
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a model that Steelyard's train stage wrote: {error}") from error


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
