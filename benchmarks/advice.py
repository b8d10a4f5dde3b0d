"""What following `compare`'s advice costs on held-out rows, when a miss costs 20 false alarms."""

from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split

import steelyard

from .measuring import heading, line
from .realism import BUSINESS, PEER, SAMPLERS, read

COST = 20
SEEDS = (0, 1, 2)


def cost(truth: np.ndarray, said: np.ndarray) -> float:
    return float(np.mean(np.where(truth, COST, 1) * (np.asarray(truth) != said)))


def costs(table: pd.DataFrame, seed: int, exhaustive: bool) -> tuple[list[float], str]:
    """The cost per test row of SMOTE, the tuned threshold and the advice; and what was advised."""
    train, test = train_test_split(table, test_size=0.3, stratify=table["label"], random_state=seed)
    text = table.select_dtypes(exclude=["number", "bool"])
    types = {name: pd.CategoricalDtype(values.dropna().unique()) for name, values in text.items()}

    def features(rows: pd.DataFrame) -> pd.DataFrame:
        return (
            rows.drop(columns="label")
            .astype(types)
            .rename(columns=lambda name: f"x{table.columns.get_loc(name)}")
        )

    model = LGBMClassifier(verbose=-1, n_jobs=1)
    smoted = SAMPLERS[PEER](train, seed)
    tuned = TunedThresholdClassifierCV(
        model, scoring=make_scorer(cost, greater_is_better=False), random_state=seed
    )
    found = steelyard.compare(
        train, "label", model="lightgbm", metric=f"cost:{COST}", seed=seed, exhaustive=exhaustive
    )
    balancer = steelyard.Balancer(**found.params.get("clean", {}), **found.params["oversample"], seed=seed)
    advised = steelyard.BalancedClassifier(
        model, balancer, threshold=found.params["train"].get("threshold", "balanced")
    )
    fits = ((model, smoted), (tuned, train), (advised, train))
    said = [one.fit(features(rows), rows["label"]).predict(features(test)) for one, rows in fits]
    return [cost(test["label"], decisions) for decisions in said], found.winner


def main(tables: Path, only: str) -> None:
    for exhaustive in (False, True):
        show(tables, only, exhaustive)


def show(tables: Path, only: str, exhaustive: bool) -> None:
    heading(
        f"Cost per row at {COST} to 1, with {'all' if exhaustive else 'the usual'} candidates",
        "table",
        "SMOTE",
        "tuned threshold",
        "advice",
        "of SMOTE's",
        "of tuned",
        "advised",
    )
    ratios = []
    for name in (name for name in BUSINESS.split() if only in name):
        found, winners = zip(
            *(costs(read(tables / "business" / f"{name}.csv"), seed, exhaustive) for seed in SEEDS),
            strict=True,
        )
        means = np.mean(found, axis=0)
        ratios.append(means[2] / means[:2])
        line(name, *(f"{mean:.3f}" for mean in means), *(f"{r:.2f}" for r in ratios[-1]), "; ".join(winners))
    line("mean", "", "", "", *(f"{ratio:.2f}" for ratio in np.mean(ratios, axis=0)), "")
