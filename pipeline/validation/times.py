"""Put the values of a time column in order."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Mask
from ..errors import DataError
from ..io.kinds import TEXT

# In these formats, a space stands for any of - / . and the comma.
DAYS = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d", "%a %d %b", "%a %b %d", "%A %B %d")
YEARLESS = (*DAYS, "%m", "%b", "%B")
DATES = (*map(" ".join, product(YEARLESS, ("%Y", "%y"))), "%Y %m %d", "%Y %m", "%d%b%Y", "%d%b%y")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %H:%M:%S %z", " %I:%M %p", " %I:%M:%S %p", " %I %p")


def time_order(values: "pd.Series[Any]", needed: Mask, source: str) -> Floats:
    """Rank the `needed` rows in time. Text is read as ISO dates, or in the only other format that fits."""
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
    codes, spellings = pd.factorize(values)
    readings = _readings(pd.Series(spellings, dtype=TEXT))
    if not readings or not all(np.array_equal(ranks, readings[0]) for ranks in readings):
        problem = "can be read day first or month first" if readings else "does not hold dates in one format"
        raise DataError(f"{subject} {problem} ({spellings[0]!r}). Write them as 2024-01-31.")
    return np.append(readings[0], np.nan)[codes]


def _readings(texts: "pd.Series[Any]") -> list[Floats]:
    """The ranks under each date format that fits every text.

    YY-MM-DD is tried only if no other format fits.
    """
    if re.match(r"\d{4}", texts.iloc[0]) and (ranks := _read(texts, ["ISO8601"])):
        return ranks
    spaced = texts.str.replace(r"[-/.,\s]+", " ", regex=True).str.replace(
        r"(?i)(\d) ?([ap]) ?m ?$", r"\1 \2m", regex=True
    )
    for dates in (DATES, ("%y %m %d",)):
        formats = [
            date + clock for date, clock in product(dates, CLOCKS) if _fits(spaced.iloc[0], date + clock)
        ]
        if ranks := _read(spaced, formats):
            return ranks
    return []


def _fits(text: str, form: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(text, form))
    return False


def _read(texts: "pd.Series[Any]", formats: list[str]) -> list[Floats]:
    dates = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in formats)
    return [_ranks(found) for found in dates if not found.hasnans]


def _ranks(values: "pd.Series[Any]") -> Floats:
    return np.asarray(values.rank(method="dense").astype("float64"))
