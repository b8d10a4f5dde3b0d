"""One raw event to its score, and a batch of them, against a scikit-learn Pipeline with the same model."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder

import steelyard

from .interfaces import orders
from .measuring import heading, line, repro, scratch, seconds

TRAINING_ROWS = 20_000
EVENTS = 300
BATCH_ROWS = 200_000
CATEGORIES = ["channel", "region"]


def events(rows: int, seed: int) -> pd.DataFrame:
    """Orders whose `day` is a timestamp."""
    table = orders(rows, seed)
    return table.assign(day=pd.to_datetime(table["day"]) + pd.to_timedelta(np.arange(rows), "s"))


def estimators() -> dict[str, Any]:
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from sklearn.linear_model import LogisticRegression
    from xgboost import XGBClassifier

    return {
        "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
        "XGBoost": XGBClassifier(n_jobs=1, enable_categorical=True),
        "CatBoost": CatBoostClassifier(iterations=100, verbose=False, allow_writing_files=False),
        "logistic regression": LogisticRegression(max_iter=1000),
    }


def our_model(release: Any, estimator: Any, path: Path) -> Any:
    data = release.matrices(estimator)
    texts = {"cat_features": CATEGORIES} if "CatBoost" in type(estimator).__name__ else {}
    fitted = clone(estimator).fit(data.train.X, data.train.y, **texts)
    data.calibrate(fitted, "cost:total/5").save(path)
    return steelyard.load_model(path)


def peer_model(table: pd.DataFrame, features: list[str], estimator: Any) -> Any:
    """The usual Pipeline: scale the numbers and encode the categories. It validates nothing."""
    numbers = [name for name in features if name not in CATEGORIES]
    if "Logistic" in type(estimator).__name__:
        scaler = make_pipeline(SimpleImputer(), MinMaxScaler())
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    else:
        scaler = MinMaxScaler()
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    columns = make_column_transformer((scaler, numbers), (encoder, CATEGORIES))
    return make_pipeline(columns, clone(estimator)).fit(table[features], table["label"])


def milliseconds(serve: Callable[[Any], object], rows: Sequence[Any]) -> float:
    """The median time of a call."""
    times = []
    for row in rows:
        start = time.perf_counter()
        serve(row)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def race(name: str, ours: Any, peer: Any, features: list[str], batch: pd.DataFrame) -> None:
    rows = batch.head(EVENTS).to_dict("records")
    odd = [row | {"price": 1e6, "region": "new", "age": None} for row in rows]
    one = milliseconds(ours.predict_row, rows)
    theirs = milliseconds(lambda row: peer.predict_proba(pd.DataFrame([row], columns=features)), rows)
    line(
        name,
        f"{one:.3f} ms",
        f"{milliseconds(ours.predict_row, odd):.3f} ms",
        f"{theirs:.2f} ms",
        f"{theirs / one:.0f}x",
        f"{seconds(lambda: ours.predict_table(batch), 3):.2f} s",
        f"{seconds(lambda: peer.predict_proba(batch[features]), 3):.2f} s",
    )


def main(tables: Path | None, only: str) -> None:
    table = events(TRAINING_ROWS, 0)
    batch = events(BATCH_ROWS, 1).drop(columns="label")
    with scratch() as name:
        folder = Path(name)
        table.to_parquet(folder / "orders.parquet")
        repro(folder / "orders.parquet", folder / "repo", "--time", "day", "-S", "validation_size=0.1")
        release = steelyard.load_release(folder / "repo" / "artifacts" / "release")
        heading(
            f"Serving events of {batch.shape[1]} fields",
            *("model", "`predict_row`", "an unusual event", "Pipeline", "ratio"),
            *(f"`predict_table`, {BATCH_ROWS:,} rows", "Pipeline"),
        )
        for title, estimator in estimators().items():
            if only in title:
                ours = our_model(release, estimator, folder / "model.skops")
                race(title, ours, peer_model(table, release.features, estimator), release.features, batch)

        rows = batch.head(EVENTS).to_dict("records")
        as_text = [row | {"day": row["day"].isoformat()} for row in rows]
        heading("`apply_row`", "the time is", "median")
        line("a Timestamp", f"{milliseconds(release.apply_row, rows):.3f} ms")
        line("ISO text", f"{milliseconds(release.apply_row, as_text):.3f} ms")
