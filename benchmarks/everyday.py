"""What people run most: the default on small and middling tables, serving, `compare` and `dvc repro`."""

import shutil
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.combine import SMOTETomek
from imblearn.over_sampling import SMOTE
from scipy.sparse import random_array
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

import steelyard

from .measuring import PLAIN, STEELYARD, Race, arrays, command, line, races, scratch, seconds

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
    times = (seconds(lambda one=one: one.fit_resample(x, y), 25) for one in (ours, peer))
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


def one_row(source: Path) -> tuple[float, str, float]:
    table = pd.read_csv(source).drop(columns="label")
    numbers = list(table.select_dtypes("number"))
    peer = make_column_transformer(
        (MinMaxScaler(), numbers), (OneHotEncoder(handle_unknown="ignore"), list(table.drop(columns=numbers)))
    ).fit(table)
    rows = table.head(200).to_dict("records")
    with scratch() as name, chdir(name):
        command("git", "init")
        command(*STEELYARD, "init", shutil.copy(source, "."), "-t", "label")
        command("dvc", "repro")
        release = steelyard.load_release("artifacts/release")
        ours = seconds(lambda: [release.apply_row(row) for row in rows])
    frames = [pd.DataFrame([row]) for row in rows]
    return (
        ours / len(rows),
        "ColumnTransformer",
        seconds(lambda: list(map(peer.transform, frames)), 2) / len(rows),
    )


def many_classes() -> None:
    x = log_normal(40_000, 10, 0)[0]
    balancer = steelyard.Balancer("none", overlap="off")
    few, many = (seconds(partial(balancer.fit_resample, x, np.arange(len(x)) % n)) for n in (40, 400))
    line(
        "the check, 400 classes", f"{many:.3g} s", "40 classes", f"{few:.3g} s", f"{many / few:.1f}x the time"
    )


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
        jobs.append(
            ("`apply_row`, telco-churn", partial(one_row, tables.absolute() / "business" / "telco-churn.csv"))
        )
    races("Everyday jobs", jobs, only)
    if only in "the check, 400 classes":
        many_classes()
