"""The train stage's model: how it predicts, and how it is stored without pickles."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import threads
from ..arrays import Codes, Floats
from ..errors import DataError, SettingsError
from ..settings import Model
from ..space.transform import Transform
from ..tables.files.atomic import replacing
from .calibration import Calibration
from .decisions import Decider
from .features import Features
from .models import outputs

# All that the four models hold beyond what skops trusts by itself.
TRUSTED = [
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
]


@dataclass(frozen=True)
class Predictor:
    """Reads rows as the release holds them, which is how `steelyard apply` writes them."""

    model: Model
    estimator: Any
    features: Features
    decider: Decider
    classes: list[Any]

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        """Probabilities at the real prevalence, a column for each of `classes`."""
        self.features.check_units(rows)
        return self.read(rows)[0]

    def predict(self, rows: pd.DataFrame) -> NDArray[Any]:
        self.features.check_units(rows)
        return pd.Series(self.classes).to_numpy()[self.read(rows)[1]]

    def read(self, rows: pd.DataFrame) -> tuple[Floats, Codes]:
        """Each row's probabilities, and the number of the class decided on."""
        if not len(rows):
            return np.empty((0, len(self.classes))), np.empty(0, np.int32)
        with threads.limit(None):
            matrix = self.features.matrix(rows, self.model)
            found = outputs(self.estimator, matrix)
            decided = self.estimator.predict(matrix) if self.decider.defers else self.decider.decisions(found)
            return self.decider.probabilities(found), decided

    def save(self, path: Path) -> None:
        import skops.io

        facts = {
            "model": self.model,
            "classes": self.classes,
            "decider": asdict(self.decider),
            "transform": self.features.transform.to_json(),
            "scaled": self.features.scaled,
            "medians": self.features.medians,
        }
        stored = skops.io.dumps({"estimator": self.estimator, "facts": json.dumps(facts)})
        with replacing(path) as new:
            _repack(stored, new)


def load_model(path: str | PathLike[str]) -> Predictor:
    """Load the train stage's model. A file that holds any type but those of the four models is refused."""
    import skops.io

    try:
        stored = skops.io.load(path, trusted=TRUSTED)
        facts = json.loads(stored["facts"])
        features = Features(Transform.from_json(facts["transform"]), facts["scaled"], facts["medians"])
        calibration = facts["decider"].pop("calibration")
        decider = Decider(calibration=calibration and Calibration(**calibration), **facts["decider"])
        return Predictor(facts["model"], stored["estimator"], features, decider, facts["classes"])
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is not a model that Steelyard's train stage wrote: {error}") from error


def _repack(stored: bytes, path: Path) -> None:
    """skops names objects by their addresses and dates its entries. Number them instead, for equal bytes."""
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
