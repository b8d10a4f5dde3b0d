"""Whether synthetic rows pass for real, and what they do to LightGBM and a forest."""

import runpy
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, SMOTENC
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from mgs_grf import MGSGRFOverSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler

import steelyard

from .measuring import heading, line

BUSINESS = "attrition credit email hotel lending-club mortgage phone-churn telco-churn"
OTHERS = (
    "abalone9-18 banana ecoli3 german hypothyroid ionosphere kc1 phoneme pima vehicle1 "
    "winequality-red-4 yeast4"
)
# The method was not tuned on the scores of these.
UNSEEN = "abalone19 glass2 haberman page-blocks wdbc wisconsin wpbc yeast3"
MOST_ROWS = 4000
FOLDS = 4
SEEDS = (10, 11, 12)
HARSH_SEEDS = range(5000, 6000)
DETECTABLE = 300  # rows of a class, from which detection is measured
BASELINE = "no balancing"
PEER = "imbalanced-learn's SMOTE or SMOTENC"

Sampler = Callable[[pd.DataFrame, int], pd.DataFrame]  # from a table and a seed to the balanced table


@cache
def read(path: Path) -> pd.DataFrame:
    """With `label` true for the rarest class."""
    table = pd.read_csv(path)
    return table.assign(label=table["label"] == table["label"].value_counts().idxmin())


def ours(table: pd.DataFrame, seed: int, **settings: Any) -> pd.DataFrame:
    return steelyard.balance(table, "label", seed=seed, threads=1, enforce=False, **settings).table


def theirs(make: Callable[[list[int], int], Any], table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A peer gets scaled numbers with medians for missing values, and codes for text and flags."""
    features = table.drop(columns="label")
    text = [c for c, v in features.items() if v.dtype.kind not in "if" or v.dropna().isin([0, 1]).all()]
    numbers = features.drop(columns=text)
    scaler = MinMaxScaler().fit(filled := numbers.fillna(numbers.median()).fillna(0).to_numpy(float))
    coded = {name: pd.factorize(features[name], use_na_sentinel=False) for name in text}
    matrix = np.column_stack([scaler.transform(filled), *(codes for codes, _ in coded.values())])
    categorical = list(range(numbers.shape[1], matrix.shape[1]))
    x, y = make(categorical, seed).fit_resample(matrix, table["label"].to_numpy(int))
    x = np.asarray(x[len(table) :], float)
    new = pd.DataFrame(scaler.inverse_transform(x[:, : numbers.shape[1]]), columns=numbers.columns)
    for position, (name, (_, levels)) in zip(categorical, coded.items(), strict=True):
        new[name] = levels[x[:, position].astype(int)]
    return pd.concat([table, new.assign(label=y[len(table) :].astype(bool))], ignore_index=True)


def _smote(categorical: list[int], seed: int) -> Any:
    return SMOTENC(categorical, random_state=seed) if categorical else SMOTE(random_state=seed)


def _mgs_grf(categorical: list[int], seed: int) -> Any:
    return MGSGRFOverSampler(categorical_features=categorical or None, random_state=seed)


SAMPLERS: dict[str, Sampler] = {
    BASELINE: lambda table, seed: table,
    PEER: partial(theirs, _smote),
    "MGS-GRF": partial(theirs, _mgs_grf),
    "`duplicate`": partial(ours, method="duplicate"),
    "`random-smote`": partial(ours, method="random-smote"),
    "default (`copula`)": ours,
}


def _matrices(*tables: pd.DataFrame) -> list[np.ndarray]:
    matrix = pd.get_dummies(pd.concat(tables).drop(columns="label"), dtype=float).to_numpy(float)
    return np.split(matrix, np.cumsum([len(table) for table in tables[:-1]]))


def scores(table: pd.DataFrame, sampler: Sampler, seed: int) -> dict[str, float]:
    """Means over the folds, with balancing inside each."""
    table = table.sample(min(len(table), MOST_ROWS), random_state=seed)
    found = []
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(table, table["label"]):
        balanced = sampler(table.iloc[train], seed)
        truth = table["label"].iloc[test].to_numpy()
        x, tested = _matrices(balanced, table.iloc[test])
        boosted, forest = (
            model.fit(x, balanced["label"]).predict_proba(tested)[:, 1]
            for model in (LGBMClassifier(verbose=-1, n_jobs=1), RandomForestClassifier(50, random_state=seed))
        )
        found.append(
            {
                "precision": average_precision_score(truth, boosted),
                "g_mean": np.sqrt((boosted[truth] > 0.5).mean() * (boosted[~truth] <= 0.5).mean()),
                "forest": average_precision_score(truth, forest),
            }
        )
    return pd.DataFrame(found).mean().to_dict()


def detection(table: pd.DataFrame, sampler: Sampler, seed: int) -> dict[str, float]:
    """Cut a class into quarters A to D. Train on rows made from A against B, and test on C against D.

    The class is the rare one if it is large enough. Otherwise it is the common one, made rare by
    repeating the rows of the other.
    """
    table = table.sample(frac=1, random_state=seed)
    rare = table["label"].sum() >= DETECTABLE
    own = table[table["label"] == rare].iloc[:MOST_ROWS]
    others = table[table["label"] != rare]
    if len(own) < DETECTABLE:
        return {}
    quarters = [own.iloc[start::4].assign(label=True) for start in range(4)]
    halves = []
    for parents, unseen in (quarters[:2], quarters[2:]):
        size = max(min(len(others), MOST_ROWS), 3 * len(parents))
        rest = others.sample(size, replace=size > len(others), random_state=seed).assign(label=False)
        made = sampler(pd.concat([rest, parents]), seed).tail(len(unseen))
        halves.append(pd.concat([made, unseen]))
    x = _matrices(*halves)
    aucs = []
    y = [np.arange(len(half)) < len(half) // 2 for half in halves]
    for train, test in ((0, 1), (1, 0)):
        model = LGBMClassifier(min_child_samples=5, verbose=-1, n_jobs=1).fit(x[train], y[train])
        aucs.append(roc_auc_score(y[test], model.predict_proba(x[test])[:, 1]))
    return {"detection" if rare else "common detection": np.mean(aucs)}


def copies(table: pd.DataFrame, sampler: Sampler, seed: int) -> dict[str, float]:
    """The share of the synthetic rows that equal a real row."""
    table = table.sample(min(len(table), MOST_ROWS), random_state=seed)
    balanced = sampler(table, seed)
    made = balanced.tail(balanced["label"].sum() - table["label"].sum())
    real, new = (
        pd.util.hash_pandas_object(pd.DataFrame(x.round(9)), index=False) for x in _matrices(table, made)
    )
    return {"copies": new.isin(real).mean()}


def _job(path: Path, name: str, seed: int, measures: tuple[Any, ...]) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    found = {"table": path.stem, "name": name, "seed": seed}
    for measure in measures if name != BASELINE else (scores,):
        found |= measure(read(path), SAMPLERS[name], seed)
    return found


def measured(paths: list[Path], names: list[str], measures: tuple[Any, ...]) -> pd.DataFrame:
    jobs = (delayed(_job)(path, name, seed, measures) for path in paths for name in names for seed in SEEDS)
    return pd.DataFrame(Parallel(-1)(jobs))


def _report(title: str, results: pd.DataFrame) -> None:
    heading(
        title,
        "rows from",
        "LightGBM average precision",
        "minus no balancing",
        "on business tables",
        "its G-mean",
        "forest average precision",
        "detection AUC (worst)",
        "of common classes",
        "copies",
    )
    by_seed = results.groupby(["name", "seed"])["precision"].mean()
    for name, own in results.groupby("name", sort=False):
        means = own.groupby("table").mean(numeric_only=True)
        gain = by_seed[name] - by_seed[BASELINE]
        real = name == BASELINE
        line(
            name,
            f"{means['precision'].mean():.3f}",
            "" if real else f"{gain.mean():+.3f} ± {gain.sem():.3f}",
            f"{means['precision'].reindex(BUSINESS.split()).mean():.3f}".replace("nan", ""),
            f"{means['g_mean'].mean():.3f}",
            f"{means['forest'].mean():.3f}",
            *(
                "" if real or key not in means else f"{means[key].mean():.2f} ({means[key].max():.2f})"
                for key in ("detection", "common detection")
            ),
            "" if real else f"{means['copies'].mean():.1%}",
        )


def _harsh_verdict(seed: int) -> dict[str, bool]:
    table = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "makers.py"))["harsh"](seed)
    result = steelyard.balance(table, "label", seed=seed, threads=1, enforce=False)
    return {
        "numbers": bool(result._run.transform.numbers),
        "passed": result._run.fidelity.verdict.passed,
    }


def main(tables: Path, only: str) -> None:
    names = [name for name in SAMPLERS if only in name or name == BASELINE]
    twenty = [f"business/{name}" for name in BUSINESS.split()] + OTHERS.split()
    for title, chosen in (("Realism, twenty tables", twenty), ("Realism, other tables", UNSEEN.split())):
        paths = [tables / f"{name}.csv" for name in chosen]
        _report(title, measured(paths, names, (scores, detection, copies)))
    verdicts = pd.DataFrame(Parallel(-1)(map(delayed(_harsh_verdict), HARSH_SEEDS)))
    heading("Harsh random tables", "tables", "count", "pass the check under defaults")
    for numbers, own in verdicts.groupby("numbers", sort=False)["passed"]:
        line("with a number column" if numbers else "of categories alone", len(own), f"{own.mean():.1%}")
