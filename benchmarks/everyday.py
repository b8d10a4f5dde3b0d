"""What people run most: the default on small and middling tables, and `compare`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.combine import SMOTETomek
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from scipy.sparse import random_array
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import make_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, TunedThresholdClassifierCV, cross_validate
from sklearn.preprocessing import OneHotEncoder

import steelyard
from steelyard.selection.candidates import all_candidates
from steelyard.settings import Settings

from .measuring import (
    PLAIN,
    Race,
    arrays,
    races,
    seconds,
)

SMOTE_ONLY = {"method": "smote", **PLAIN}


def log_normal(rows: int, columns: int, minority: float) -> tuple[np.ndarray, np.ndarray]:
    x, y = arrays(rows, columns, minority)
    return np.exp(x), y


def sparse() -> tuple[Any, np.ndarray]:
    """9,000 x 12,000 with 60 log-normal cells a row, and 10% minority."""
    random = np.random.default_rng(0)
    x = random_array((9000, 12_000), density=0.005, rng=random, data_sampler=random.lognormal, format="csr")
    return x, (random.random(9000) < 0.1).astype(int)


def sampler(make: Any, peer: Any, **settings: Any) -> tuple[float, str, float]:
    x, y = make()
    ours = steelyard.Balancer(**settings)
    times = (seconds(lambda one=one: one.fit_resample(x, y), 100) for one in (ours, peer))
    return next(times), type(peer).__name__, next(times)


def business(tables: Path, peer: str) -> tuple[float, str, float]:
    """The sum over the business tables, each cut to 4,000 rows."""
    from .realism import BUSINESS, MOST_ROWS, PEER, SAMPLERS, read

    cut = [read(tables / "business" / f"{name}.csv") for name in BUSINESS.split()]
    cut = [table.sample(min(len(table), MOST_ROWS), random_state=0) for table in cut]
    theirs = SAMPLERS[PEER if peer == "SMOTENC" else peer]
    return (
        sum(seconds(partial(steelyard.balance, table, "label"), 3) for table in cut),
        peer,
        sum(seconds(partial(theirs, table, 0), 1) for table in cut),
    )


def comparison(source: Path) -> tuple[float, str, float]:
    """The peer gives `compare`'s candidates, forest and numbers of folds to scikit-learn, on all cores."""
    table = pd.read_csv(source)
    found = []
    scores = {}
    x = table.drop(columns="label")
    y = table["label"] == "Yes"
    g_mean = make_scorer(geometric_mean_score)
    numbers = list(x.select_dtypes("number"))
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), numbers),
        remainder=OneHotEncoder(drop="if_binary", sparse_output=False),
    )
    tried = int(np.log2(encoder.fit_transform(x).shape[1])) + 1

    def loop() -> None:
        for one in all_candidates(Settings(), y.value_counts().to_numpy()):
            weights = "balanced" if one.kind == "weighted" else None
            forest = RandomForestClassifier(max_features=tried, class_weight=weights, random_state=0)
            balancing = [steelyard.Balancer(**one.changes, enforce=False)] * (one.kind == "sampled")
            model = make_pipeline(*balancing, encoder, forest)
            model = TunedThresholdClassifierCV(model, scoring=g_mean) if one.kind == "tuned" else model
            folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
            scores[one.name] = cross_validate(model, x, y, scoring=g_mean, cv=folds, n_jobs=-1)[
                "test_score"
            ].mean()

    steelyard.compare(table, "label", trees=1, repeats=1)  # starts the processes that both sides use
    ours = seconds(lambda: found.append(steelyard.compare(table, "label")))
    theirs = seconds(loop)
    winner = found[0].winner
    best = max(scores, key=scores.__getitem__)
    own = next(item["scores"]["g_mean"] for item in found[0].report["candidates"] if item["name"] == winner)
    ours_said = f"{winner}, {own['mean']:.3f} ± {own['margin']:.3f}"
    print(f"<!-- Our winner: {ours_said}. The loop's: {best}, {scores[best]:.3f}. -->")
    return ours, "a `cross_validate` loop", theirs


def main(tables: Path | None, only: str) -> None:
    def job(shape: tuple[int, int, float] | None, peer: Any, **settings: Any) -> Race:
        return partial(sampler, partial(log_normal, *shape) if shape else sparse, peer, **settings)

    jobs = [
        ("default, 800 x 8, 10%", job((800, 8, 0.1), SMOTETomek())),
        ("default, 9,000 x 12,000 sparse", job(None, SMOTETomek())),
        ("default without cleaning, 250,000 x 24, 1%", job((250_000, 24, 0.01), SMOTE(), overlap="off")),
        ("default without cleaning, 400,000 x 24, 6%", job((400_000, 24, 0.06), SMOTE(), overlap="off")),
        ("plain smote, 5,000 x 20, 10%", job((5000, 20, 0.1), SMOTE(), **SMOTE_ONLY)),
        ("plain smote, 50,000 x 30, 10%", job((50_000, 30, 0.1), SMOTE(), **SMOTE_ONLY)),
        ("plain smote, 5,000 x 500, 10%", job((5000, 500, 0.1), SMOTE(), **SMOTE_ONLY)),
        ("plain smote, 9,000 x 12,000 sparse", job(None, SMOTE(), **SMOTE_ONLY)),
    ]
    if tables:
        jobs += [
            (f"default, business tables, {peer}", partial(business, tables, peer))
            for peer in ("SMOTENC", "MGS-GRF")
        ]
        telco = tables.absolute() / "business" / "telco-churn.csv"
        jobs.append(("`compare`, telco-churn", partial(comparison, telco)))
    races("Everyday jobs", jobs, only)
