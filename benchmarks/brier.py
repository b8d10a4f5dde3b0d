"""BalancedClassifier's Brier score as a multiple of the unbalanced model's, over the binary public tables."""

from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import steelyard

from .measuring import heading, line
from .quality import MODELS, binary_paths, binary_table

NOTABLE = 1.1


def _ratio(path: Path, kind: str) -> float:
    x, y = binary_table(path)
    model = MODELS[kind]
    unbalanced = CalibratedClassifierCV(model, ensemble=False) if kind == "svm" else model
    balanced = steelyard.BalancedClassifier(model, steelyard.Balancer(enforce=False, threads=1))
    errors = []
    for classifier in (balanced, unbalanced):
        pipeline = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler(), classifier)
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        errors.append(
            ((cross_val_predict(pipeline, x, y, cv=folds, method="predict_proba")[:, 1] - y) ** 2).mean()
        )
    return errors[0] / errors[1]


def main(tables: Path, only: str) -> None:
    paths = binary_paths(tables)
    heading(f"Brier score, {len(paths)} tables", "model", "mean", "median", f"tables over {NOTABLE}")
    for kind in (kind for kind in MODELS if only in kind):
        found = Parallel(-1)(delayed(_ratio)(path, kind) for path in paths)
        ratios = pd.Series(found, [path.stem for path in paths])
        over = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios[ratios > NOTABLE].items())
        line(kind, f"{ratios.mean():.2f}", f"{ratios.median():.2f}", over or "none")
