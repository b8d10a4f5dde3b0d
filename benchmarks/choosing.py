"""How long `compare` and `method: auto` take, against trying every method and against the model alone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, TimeSeriesSplit, cross_val_score

import steelyard

from .measuring import frame, heading, line, seconds


def jobs() -> dict[str, tuple[Callable[..., object], Callable[[], object]]]:
    """Each job, and one cross-validation of its model on the real rows."""
    small = frame(4000, 20, 0.05)
    large = frame(100_000, 20, 0.05)

    def alone(table: pd.DataFrame, model: object, cv: object) -> object:
        return cross_val_score(model, table.drop(columns="label"), table["label"], cv=cv, n_jobs=-1)

    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    timed = large.assign(day=np.arange(len(large)) // 100)
    return {
        "`compare`, 4,000 x 20": (
            partial(steelyard.compare, small, "label"),
            partial(alone, small, RandomForestClassifier(max_features=5), folds),
        ),
        "`compare` with LightGBM, a cost and time order, 100,000 x 20": (
            partial(steelyard.compare, timed, "label", model="lightgbm", metric="cost:20", time="day"),
            partial(alone, large, LGBMClassifier(verbose=-1, n_jobs=1), TimeSeriesSplit()),
        ),
        "`method: auto`, 4,000 x 20": (
            partial(steelyard.balance, small, "label", method="auto"),
            partial(alone, small, RandomForestClassifier(20, max_features=5), 5),
        ),
    }


def main(tables: Path | None, only: str) -> None:
    heading(
        "Choosing a method", "job", "default", "`exhaustive`", "ratio", "the model alone", "default over that"
    )
    steelyard.compare(frame(400, 3, 0.2), "label", trees=1, repeats=1)  # starts the processes that all use
    for name, (job, model_alone) in jobs().items():
        if only in name:
            usual = seconds(job)
            every = seconds(partial(job, exhaustive=True))
            alone = seconds(model_alone)
            line(
                name,
                f"{usual:.3g} s",
                f"{every:.3g} s",
                f"{every / usual:.1f}x",
                f"{alone:.3g} s",
                f"{usual / alone:.1f}",
            )
