"""Leak-free cross-validation over the binary public tables, apart from our own scoring."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score, roc_curve
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import steelyard

from .measuring import PLAIN, heading, line

MODELS = {
    "forest": RandomForestClassifier(random_state=0),
    "svm": SVC(),
    "logistic": LogisticRegression(max_iter=1000),
}
PEER = "imbalanced-learn's SMOTE"
BASELINES = ("no balancing", "class weights", "tuned threshold", PEER)
OURS: dict[str, dict[str, Any]] = {
    "default (`copula`)": {},
    "`random-smote`": {"method": "random-smote"},
    "`kernel`": {"method": "kernel"},
    "`akn-random-smote`": {"method": "akn-random-smote"},
    "`smote`": {"method": "smote"},
    "`polynomial-fit-smote`": {"method": "polynomial-fit-smote"},
    "`prowsyn`": {"method": "prowsyn"},
    "`polynomial-fit-smote`, plain": {"method": "polynomial-fit-smote", **PLAIN},
    "`prowsyn`, plain": {"method": "prowsyn", **PLAIN},
}


def binary_paths(tables: Path) -> list[Path]:
    return [path for path in sorted(tables.glob("*.csv")) if pd.read_csv(path)["label"].nunique() == 2]


def binary_table(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Categories one-hot, and the rarer class as True."""
    table = pd.read_csv(path)
    labels = table.pop("label")
    return pd.get_dummies(table, dtype=float), (labels == labels.value_counts().idxmin()).to_numpy()


def margins(model: Any, x: np.ndarray) -> np.ndarray:
    """Positive where the model predicts the rarer class."""
    return (
        model.decision_function(x)
        if hasattr(model, "decision_function")
        else model.predict_proba(x)[:, 1] - 0.5
    )


def scores(truth: np.ndarray, margin: np.ndarray) -> dict[str, float]:
    said = margin > 0
    return {
        "G-mean": np.sqrt(said[truth].mean() * (~said)[~truth].mean()),
        "ROC AUC": roc_auc_score(truth, margin),
        "average precision": average_precision_score(truth, margin),
        "F-measure": f1_score(truth, said),
        "accuracy": (said == truth).mean(),
    }


def _tuned(model: Any, x: np.ndarray, y: np.ndarray) -> float:
    """The threshold with the best G-mean on out-of-fold training rows."""
    margin = np.empty(len(y))
    for inner, held in StratifiedKFold(3, shuffle=True, random_state=0).split(x, y):
        margin[held] = margins(clone(model).fit(x[inner], y[inner]), x[held])
    false, true, thresholds = roc_curve(y, margin)
    return thresholds[(true * (1 - false)).argmax()] - 1e-12


def _fold(
    path: Path, seed: int, train: np.ndarray, test: np.ndarray, names: list[str]
) -> Iterator[dict[str, Any]]:
    table, labels = binary_table(path)
    encode = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler()).fit(table.iloc[train])
    real = encode.transform(table.iloc[train])
    tested = encode.transform(table.iloc[test])
    for name in names:
        x = real
        y = labels[train]
        passed = True
        if name == PEER:
            x, y = SMOTE(random_state=seed).fit_resample(x, y)
            passed = None
        elif name in OURS:
            settings = {**OURS[name], "enforce": False, "seed": seed, "threads": 1}
            result = steelyard.balance(table.iloc[train].assign(label=y), "label", **settings)
            x = encode.transform(result.table.drop(columns="label"))
            y = result.table["label"].to_numpy()
            passed = result._run.fidelity.verdict.passed
        for kind, model in MODELS.items():
            model = clone(model).set_params(class_weight="balanced" if name == "class weights" else None)
            margin = margins(model.fit(x, y), tested) - (
                _tuned(model, x, y) if name == "tuned threshold" else 0
            )
            yield {
                "table": path.stem,
                "name": name,
                "model": kind,
                "passed": passed,
                **scores(labels[test], margin),
            }


def main(tables: Path, only: str) -> None:
    names = [name for name in (*BASELINES, *OURS) if only in name or name == PEER]
    paths = binary_paths(tables)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=1)
    jobs = [(p, n, *rows, names) for p in paths for n, rows in enumerate(folds.split(*binary_table(p)))]
    found = Parallel(-1)(delayed(lambda job: list(_fold(*job)))(job) for job in jobs)
    results = pd.DataFrame([row for rows in found for row in rows])
    shown = ["G-mean", "ROC AUC", "average precision", "F-measure"]
    by_table = results.groupby(["name", "table"])["G-mean"].mean().unstack("name")
    heading(
        f"Quality, {len(paths)} tables",
        "candidate",
        *shown,
        "G-mean minus SMOTE's",
        "tables passing in every fold",
    )
    for name in names:
        own = results[results["name"] == name]
        gain = by_table[name] - by_table[PEER]
        passing = "" if name in BASELINES else own.groupby("table")["passed"].all().sum()
        difference = "" if name == PEER else f"{gain.mean():+.3f} ± {gain.sem():.3f}"
        line(name, *(f"{own[score].mean():.3f}" for score in shown), difference, passing)
