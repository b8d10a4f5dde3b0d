"""Average precision of a model that is averaged over draws, against imbalanced-learn's ensembles."""

import warnings
from pathlib import Path

import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier, EasyEnsembleClassifier
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

from steelyard import BalancedClassifier, Balancer

from .measuring import heading, line
from .realism import BUSINESS, FOLDS, MOST_ROWS, OTHERS, UNSEEN, read

OURS = "LightGBM over 10 draws"


def scores(path: Path) -> dict[str, float]:
    warnings.simplefilter("ignore")
    table = read(path).sample(min(len(read(path)), MOST_ROWS), random_state=0)
    X = pd.get_dummies(table.drop(columns="label"), dtype=float)
    y = table["label"].to_numpy(int)
    X = X.fillna(X.median()).fillna(0).to_numpy(float)  # as EasyEnsemble takes no missing values
    lightgbm = LGBMClassifier(verbose=-1, n_jobs=1)
    balancer = Balancer(undersample=0.1, overlap="off", enforce=False, threads=1)
    models = {
        "LightGBM alone": lightgbm,
        "BalancedRandomForest": BalancedRandomForestClassifier(random_state=0),
        "EasyEnsemble": EasyEnsembleClassifier(random_state=0),
        OURS: BalancedClassifier(lightgbm, balancer, draws=10, calibrate=False),
    }
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y))
    return {
        name: sum(
            average_precision_score(y[test], model.fit(X[train], y[train]).predict_proba(X[test])[:, 1])
            for train, test in folds
        )
        / FOLDS
        for name, model in models.items()
    }


def main(tables: Path, only: str) -> None:
    twenty = [tables / "business" / f"{name}.csv" for name in BUSINESS.split()]
    twenty += [tables / f"{name}.csv" for name in OTHERS.split()]
    paths = twenty + [tables / f"{name}.csv" for name in UNSEEN.split()]
    found = pd.DataFrame(Parallel(-1)(delayed(scores)(path) for path in paths))
    heading("Ensembles", "model", "average precision", "the draws' lead", "on the twenty", "on the eight")
    for name, column in found.items():
        lead = found[OURS] - column
        leads = [
            f"{part.mean():+.3f} ± {part.sem():.3f}"
            for part in (lead, lead[: len(twenty)], lead[len(twenty) :])
        ]
        line(name, f"{column.mean():.3f}", *([""] * 3 if name == OURS else leads))
