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
    X, y = pd.get_dummies(table.drop(columns="label"), dtype=float), table["label"].to_numpy(int)
    X = X.fillna(X.median()).fillna(0).to_numpy(float)  # as EasyEnsemble takes no missing values
    lightgbm = LGBMClassifier(verbose=-1, n_jobs=1)
    balancer = Balancer(undersample=0.25, overlap="off", ratio=0.5, enforce=False, threads=1)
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
    paths = [tables / "business" / f"{name}.csv" for name in BUSINESS.split()]
    paths += [tables / f"{name}.csv" for name in f"{OTHERS} {UNSEEN}".split()]
    found = pd.DataFrame(Parallel(-1)(delayed(scores)(path) for path in paths if only in path.name))
    heading("Ensembles", "model", "average precision", "the draws' lead", "tables on which they lead")
    for name, column in found.items():
        lead = found[OURS] - column
        against = (
            ("", "")
            if name == OURS
            else (f"{lead.mean():+.3f} ± {lead.sem():.3f}", f"{(lead > 0).sum()} of {len(lead)}")
        )
        line(name, f"{column.mean():.3f}", *against)
