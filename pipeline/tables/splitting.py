"""Which rows are held out: by class, by group or by time. Rows labelled -1 take no part."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Codes, Floats, Mask, Positions, tally
from ..errors import DataError

FEWEST = 2  # rows of a class that stay for training


def _quota(size: int, share: float) -> int:
    return min(max(int(size * share + 0.5), 1), max(size - FEWEST, 0))


def stratified(labels: Codes, share: float, random: np.random.Generator) -> Mask:
    held = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        held[random.choice(rows, _quota(len(rows), share), replace=False)] = True
    return held


def group_numbers(values: "pd.Series[Any]") -> Positions:
    """A number for each row's group. A row without one is a group of its own."""
    groups = pd.factorize(values)[0].astype(np.int64)
    alone = groups < 0
    groups[alone] = groups.max() + 1 + np.arange(alone.sum())
    return groups


def by_group(labels: Codes, groups: Positions, share: float, random: np.random.Generator) -> Mask:
    """Whole groups, at random, until each class has about its share. The rarest class chooses first."""
    size = int(groups.max()) + 1
    held, decided = np.zeros(size, bool), np.zeros(size, bool)
    for label in np.argsort(tally(labels), kind="stable"):
        rows = np.bincount(groups[labels == label], minlength=size)
        open_ = random.permutation(np.flatnonzero((rows > 0) & ~decided))
        total = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[open_])])
        miss = np.abs(total - _quota(int(rows.sum()), share)) + np.where(total == 0, rows.sum() / 2, 0)
        miss[1:][rows.sum() - total[1:] < FEWEST] = np.inf
        held[open_[: miss.argmin()]], decided[open_] = True, True
    return held[groups] & (labels >= 0)


def by_time(labels: Codes, times: Floats, groups: Positions | None, share: float) -> Mask:
    """The latest rows. Equal times stay together, and a group goes by its first row."""
    taking_part = labels >= 0
    if groups is not None:
        times = pd.Series(np.where(taking_part, times, np.nan)).groupby(groups).transform("min").to_numpy()
    moments, counts = np.unique(times[taking_part], return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(labels), bool)
    from_each = np.cumsum(counts[::-1])[::-1][1:]
    return taking_part & (times >= moments[1 + np.abs(from_each - share * counts.sum()).argmin()])  # type: ignore[no-any-return]


def time_order(values: "pd.Series[Any]", needed: Mask, source: str) -> Floats:
    """Each row's rank in time. Text is read as ISO dates, or day or month first if only one of them fits."""
    subject = f"In {source}, the time column {values.name!r}"
    values = values.where(needed)
    if (empty := np.flatnonzero(values.isna().to_numpy() & needed)).size:
        raise DataError(
            f"{subject} is empty in row {empty[0] + 1} ({len(empty):,} in all). Every row needs a time."
        )
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(
            values.cat.categories.dtype if values.cat.categories.dtype.kind == "O" else object
        )
    if pd.api.types.infer_dtype(values) != "string":
        return _ranks(values)
    readings = [ranks for ranks in _readings(values) if not np.isnan(ranks[needed]).any()]
    if not readings or not all(np.array_equal(ranks, readings[0], equal_nan=True) for ranks in readings):
        problem = "can be read day first or month first" if readings else "does not hold dates in one format"
        raise DataError(f"{subject} {problem} ({values[needed].iloc[0]!r}). Write them as 2024-01-31.")
    return readings[0]


def _readings(values: "pd.Series[Any]") -> list[Floats]:
    import warnings

    from pandas.tseries.api import guess_datetime_format

    example = values.dropna().iloc[0]
    with warnings.catch_warnings(action="ignore"):
        guesses = {guess_datetime_format(example, dayfirst=dayfirst) for dayfirst in (False, True)}
    formats = {"ISO8601"} if example[:4].isdigit() else {guess for guess in guesses if guess}
    dates = [pd.to_datetime(values, format=form, errors="coerce", utc=True) for form in sorted(formats)]
    return list(map(_ranks, dates))


def _ranks(values: "pd.Series[Any]") -> Floats:
    return np.asarray(values.rank(method="dense").astype("float64"))
