"""Turn a table into the matrix that a model reads."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._utils import memory
from .._utils.arrays import Codes, Floats, Mask, stack
from ..blocks.frames import as_floats, concat_frames
from ..errors import DataError, listing
from ..preprocessing.one_hot import one_hot, sparse_one_hot
from ..preprocessing.transform import AS_RELEASED, Column, Transform

# How a model reads rows. "dense", "indicators" and "codes" are matrices of numbers without missing values.
# They differ only for a category of many levels, which is dense indicators, sparse ones, or one column of
# codes. The others are DataFrames that keep missing values, with the categories as pandas categoricals, as
# text, or (for "table") as they came.
MatrixKind = Literal["dense", "indicators", "codes", "categoricals", "text", "table"]
MOST_INDICATORS = 32  # levels of a column whose indicators are stored densely
# Shares of a column's range by which a value may lie outside it, and still look raw or scaled.
RAW_LEEWAY, SCALED_LEEWAY = 0.1, 1.0
MAX_FLOAT32 = 1e30  # trees read float32


class Examples(NamedTuple):
    """Rows as a model reads them: the matrix `X`, the class numbers `y`, and the sample `weights`."""

    X: Any
    y: Codes
    weights: Floats

    def where(self, mask: Mask) -> "Examples":
        """The masked rows."""
        rows = np.flatnonzero(mask)
        X = self.X.take(rows) if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return Examples(X, self.y[rows], self.weights[rows])

    def followed_by(self, other: "Examples") -> "Examples":
        """These rows, then the other's."""
        X = (concat_frames if isinstance(self.X, pd.DataFrame) else stack)([self.X, other.X])
        return Examples(X, np.append(self.y, other.y), np.append(self.weights, other.weights))


@dataclass(frozen=True)
class Features:
    """Encodes the number and category columns of a table. Columns of other roles are left out."""

    transform: Transform
    scaled: bool  # whether the frames come min-max scaled
    medians: list[float]

    @staticmethod
    def fit(real: pd.DataFrame, transform: Transform, scaled: bool) -> "Features":
        """Find the medians of the real training rows."""
        medians = [float(np.nanmedian(_number(real, item, scaled))) for item in transform.numbers]
        return Features(transform, scaled, medians)

    def matrix(self, frame: pd.DataFrame, kind: MatrixKind) -> Any:
        """Encode rows for a model."""
        numbers, categories = self.transform.numbers, self.transform.categories
        if missing := [item.name for item in (*numbers, *categories) if item.name not in frame]:
            raise DataError(f"The rows lack {listing(missing)}, which the model reads.")
        if kind not in ("dense", "indicators", "codes"):
            return self._frame(frame, kind)
        if kind == "dense":
            memory.check_indicators(len(frame), sum(len(item.levels or ()) for item in categories))
        dense, wide = list[NDArray[Any]](), []
        for item, median in zip(numbers, self.medians, strict=True):
            values = _number(frame, item, self.scaled).clip(-MAX_FLOAT32, MAX_FLOAT32)
            dense.append(np.where(np.isnan(values), median, values))
        for item in categories:
            codes, levels = item.codes(frame[item.name]), len(item.levels or ())
            if levels <= MOST_INDICATORS or kind == "dense":
                dense.append(one_hot(codes, np.arange(int(levels == 2 and not item.missing), levels)))
            elif kind == "codes":
                dense.append(codes)
            else:
                wide.append(sparse_one_hot(codes, levels))
        values = np.column_stack(dense or [np.zeros(len(frame))]).astype(np.float64, copy=False)
        return sparse.hstack([sparse.csr_array(values), *wide], format="csr") if wide else values

    def _frame(self, frame: pd.DataFrame, kind: MatrixKind) -> pd.DataFrame:
        """A category that training lacks is missing. For the boosters, names lose their punctuation."""
        names = set(self.transform.features if kind == "table" else [c.name for c in self.transform.measured])
        columns: dict[Any, Any] = {}
        for item in (item for item in self.transform.columns if item.name in names):
            name = item.name if kind == "table" else re.sub(r"\W+", "_", str(item.name))
            while name in columns:
                name += "_"
            if item.levels is None:
                columns[name] = _number(frame, item, self.scaled).clip(-MAX_FLOAT32, MAX_FLOAT32)
                continue
            codes, texts = item.codes(frame[item.name]), list(map(str, item.levels))
            texts = texts if len(set(texts)) == len(texts) else list(map(repr, item.levels))
            levels = item.levels if kind == "table" else texts
            values = pd.Categorical.from_codes(np.where(codes < len(levels), codes, -1), pd.Index(levels))
            columns[name] = np.array([*texts, ""], object)[values.codes] if kind == "text" else values
        return pd.DataFrame(columns or {"constant": np.zeros(len(frame))})

    def examples(self, frame: pd.DataFrame, labels: Codes, kind: MatrixKind) -> "Examples":
        """Encode rows, with their class numbers and sample weights."""
        return Examples(self.matrix(frame, kind), labels, weights_of(frame, self.transform.named("weight")))

    def check_units(self, frame: pd.DataFrame) -> None:
        """Raise DataError for raw rows if the model reads scaled ones, and the other way round."""
        numbers = [item for item in self.transform.numbers if item.name in frame]
        if frame.attrs.get(AS_RELEASED) or not numbers or not len(frame):
            return
        as_given = np.column_stack([_number(frame, item, True) for item in numbers])
        if_raw = np.column_stack([_number(frame, item, False) for item in numbers])
        raw, scaled = np.abs(if_raw - 0.5) <= 0.5 + RAW_LEEWAY, np.abs(as_given - 0.5) <= 0.5 + SCALED_LEEWAY
        right, wrong = (scaled, raw) if self.scaled else (raw, scaled)
        if ((wrong & ~right).sum(axis=1) > (right & ~wrong).sum(axis=1)).mean() > 0.5:
            found, wanted = ("in their own units", "scaled") if self.scaled else ("scaled", "unscaled")
            raise DataError(
                f"The rows seem to be {found}, and the model reads {wanted} ones. Pass raw rows through its "
                "release first: load_release(...).apply(rows).table, or `steelyard apply`."
            )


def weights_of(frame: pd.DataFrame, names: list[Any]) -> Floats:
    """Each row's sample weight: the column in `names`, if there is one, and otherwise 1."""
    return frame[names[0]].to_numpy(np.float64, na_value=0) if names else np.ones(len(frame))


def _number(frame: pd.DataFrame, item: Column, scaled: bool) -> Floats:
    return as_floats(frame[item.name]) if scaled else item.scaled(frame[item.name])
