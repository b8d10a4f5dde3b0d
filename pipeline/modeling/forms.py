"""Find the form in which the user's estimator reads categories, by fitting it on a few rows."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from .._utils.arrays import Codes, Mask
from .features import Examples, Features, MatrixKind
from .protocols import outputs, parts_of

# The values of the setting `categories`, other than auto.
KINDS: dict[str, MatrixKind] = {
    "indicators": "dense",
    "sparse": "indicators",
    "codes": "codes",
    "table": "table",
}
TRIAL_ROWS = 100  # of each class: enough for an estimator's own folds and neighbours
TRIAL_LEVELS = 1000  # of each category, as some estimators refuse more than a few hundred


def kind_by_trial(
    estimator: Any, fit: Callable[[Examples], Any], features: Features, real: pd.DataFrame, labels: Codes
) -> MatrixKind:
    """An estimator that encodes categories, or picks its columns, gets the table. Others get indicators.

    `fit` fits a copy of the estimator. If no trial works, the real fit will say why.
    """
    if any(isinstance(part, ColumnTransformer) for part in parts_of(estimator)):
        return "table"
    picked = _trial_rows(features, real, labels)

    def examples(kind: MatrixKind) -> Examples:
        found = features.examples(real[picked], labels[picked], kind)
        return found._replace(weights=np.ones(len(found.y)))

    def reads(rows: Examples) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                outputs(fit(rows), rows.X)
        except Exception:  # estimators refuse their input with errors of any type
            return False
        return True

    table = examples("table")
    coded = [item.name for item in features.transform.categories if len(item.levels or ()) > 2]
    if not has_words(table.X):  # a scaler accepts the codes 1 to 60, and would read them as a quantity
        table = table._replace(X=as_words(table.X, coded))
    if has_words(table.X) and reads(table):
        return "table"
    for kind in ("indicators", "dense", "table"):
        if reads(examples(kind)):
            return kind
    return "dense"


def _trial_rows(features: Features, real: pd.DataFrame, labels: Codes) -> Mask:
    """The first rows of each class and level, and a row with each column's missing value."""
    picked = np.zeros(len(labels), bool)
    usable = np.flatnonzero(labels >= 0)
    for label in np.unique(labels[usable]):
        picked[np.flatnonzero(labels == label)[:TRIAL_ROWS]] = True
    for item in features.transform.measured:
        values = real[item.name].iloc[usable]
        kinds = values.isna() if item.levels is None else values
        picked[usable[~kinds.duplicated().to_numpy()][:TRIAL_LEVELS]] = True
    return picked


def has_words(table: pd.DataFrame) -> bool:
    """Whether some category of the table has a level that cannot pass for a number."""
    levels = (values.cat.categories for _, values in table.select_dtypes("category").items())
    return any(pd.to_numeric(pd.Series(found, dtype=object), errors="coerce").hasnans for found in levels)


def as_words(table: pd.DataFrame, names: Sequence[Any]) -> pd.DataFrame:
    """The table with the levels of some categories spelt as words."""
    worded = table.copy(deep=False)
    for name in names:
        worded[name] = table[name].cat.rename_categories(lambda level: f"level {level!r}")
    return worded
