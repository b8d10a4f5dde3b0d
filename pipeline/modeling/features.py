"""Turn a table into the matrix that a model reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._utils import memory
from .._utils.arrays import Codes, Floats, Mask, stack
from ..blocks.frames import as_floats, concat_frames
from ..errors import DataError, listing
from ..preprocessing.rows import one_hot, sparse_one_hot
from ..preprocessing.transform import Column, Transform

# How a model reads rows. "dense", "indicators" and "codes" are matrices of numbers without missing values.
# They differ only for a category of many levels, which is dense indicators, sparse ones, or one column of
# codes. The others are DataFrames that keep missing values, with the categories as pandas categoricals, as
# text, or (for "table") as they came.
MatrixKind = Literal["dense", "indicators", "codes", "categoricals", "text", "table"]
MOST_INDICATORS = 32  # levels of a column whose indicators are stored densely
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


class EncodedRows(NamedTuple):
    """The features of some rows, from which every kind of matrix is made."""

    numbers: Floats  # min-max scaled, with a column for each of `Transform.numbers`
    codes: Codes  # as `Column.codes` gives them, with a column for each of `Transform.categories`


@dataclass(frozen=True)
class Features:
    """Encodes the number and category columns of a table. Columns of other roles are left out.

    A model has learned nothing about a new category, or about a missing value in a column that had none.
    Trees would send it down an arbitrary branch, so it is replaced by the column's typical level or median.
    """

    transform: Transform
    scaled: bool  # whether the frames come min-max scaled
    medians: list[float]  # scaled, for each number column
    typical_codes: list[int] | None = None  # for each category. Models before 0.4.0 replace nothing

    @staticmethod
    def fit(real: pd.DataFrame, transform: Transform, scaled: bool) -> "Features":
        """Find the medians and typical levels of the real training rows."""
        medians = [float(np.nanmedian(_number(real, item, scaled))) for item in transform.numbers]
        targets = [name for name in transform.named("target") if name in real]
        labels = pd.factorize(real[targets[0]])[0] if targets else np.zeros(len(real), np.int64)
        typical = [_typical_code(item.codes(real[item.name]), labels) for item in transform.categories]
        return Features(transform, scaled, medians, typical)

    def examples(self, frame: pd.DataFrame, labels: Codes, kind: MatrixKind) -> "Examples":
        """Encode rows, with their class numbers and sample weights."""
        return Examples(self.matrix(frame, kind), labels, weights_of(frame, self.transform.named("weight")))

    def matrix(self, frame: pd.DataFrame, kind: MatrixKind) -> Any:
        """Encode rows for a model."""
        return self.matrix_of(self.encode(frame), kind)

    def encode(self, frame: pd.DataFrame) -> EncodedRows:
        """Scale a frame's numbers, and look up its categories."""
        if missing := [item.name for item in self.transform.measured if item.name not in frame]:
            raise DataError(f"The rows lack {listing(missing)}, which the model reads.")
        numbers = np.empty((len(frame), len(self.transform.numbers)), order="F")
        for position, item in enumerate(self.transform.numbers):
            numbers[:, position] = _number(frame, item, self.scaled)
        codes = np.empty((len(frame), len(self.transform.categories)), np.int32, order="F")
        for position, item in enumerate(self.transform.categories):
            codes[:, position] = item.codes(frame[item.name])
        return EncodedRows(numbers, codes)

    def matrix_of(self, rows: EncodedRows, kind: MatrixKind) -> Any:
        """The matrix that a model of this kind reads."""
        if kind in ("dense", "indicators", "codes"):
            return self._numbers_only(rows, kind)
        return self._frame(rows, kind)

    def unusual(self, rows: EncodedRows) -> NDArray[Any]:
        """For each row, a text that names its values that training never saw. Most are empty."""
        lowest, highest = self._scaled_range
        outside = (rows.numbers < lowest) | (rows.numbers > highest)
        unseen = rows.codes == self._level_counts
        gaps = np.concatenate([np.isnan(rows.numbers), rows.codes < 0], axis=1) & self._never_missing
        found = np.concatenate([outside, unseen, gaps], axis=1)

        texts = np.full(len(found), "", object)
        for position in np.flatnonzero(found.any(axis=0)):
            marked = np.flatnonzero(found[:, position])
            mark = self._marks[position]
            texts[marked] = [f"{text}; {mark}" if text else mark for text in texts[marked]]
        return texts

    def _numbers_only(self, rows: EncodedRows, kind: MatrixKind) -> Any:
        if kind == "dense":
            memory.check_indicators(len(rows.codes), int(self._level_counts.sum()))
        dense: list[NDArray[Any]] = [_filled(rows.numbers, self.medians)]
        wide = []
        for item, codes in zip(self.transform.categories, self._replaced_codes(rows.codes).T, strict=True):
            levels = len(item.levels or ())
            if levels <= MOST_INDICATORS or kind == "dense":
                first = 1 if levels == 2 and not item.missing else 0  # one indicator tells a pair apart
                dense.append(one_hot(codes, np.arange(first, levels)))
            elif kind == "codes":
                dense.append(codes[:, None])
            else:
                wide.append(sparse_one_hot(codes, levels))
        width = sum(part.shape[1] for part in dense)
        values = np.zeros((len(rows.codes), max(width, 1)))  # estimators refuse a matrix without columns
        np.concatenate(dense, axis=1, out=values[:, :width])
        return sparse.hstack([sparse.csr_array(values), *wide], format="csr") if wide else values

    def _frame(self, rows: EncodedRows, kind: MatrixKind) -> pd.DataFrame:
        """For the boosters, names lose their punctuation."""
        columns: dict[Any, Any] = {}
        for item, values in self._frame_columns(rows, kind):
            name = item.name if kind == "table" else re.sub(r"\W+", "_", str(item.name)) or "_"
            while name in columns:
                name += "_"
            columns[name] = values if item.levels is None else self._categories(item, values, kind)
        return pd.DataFrame(columns or {"constant": np.zeros(len(rows.codes))})

    def _categories(self, item: Column, codes: Codes, kind: MatrixKind) -> Any:
        if kind == "text":
            return self.level_texts[item.name][codes]
        levels = item.levels or [] if kind == "table" else self.level_texts[item.name][:-1].tolist()
        return pd.Categorical.from_codes(np.where(codes < len(levels), codes, -1), pd.Index(levels))

    def _frame_columns(self, rows: EncodedRows, kind: MatrixKind) -> Iterator[tuple[Column, NDArray[Any]]]:
        """Each feature's numbers or codes, in the table's order. Only a "table" has the constant ones."""
        arrays = [*self._replaced_numbers(rows.numbers).T, *self._replaced_codes(rows.codes).T]
        varying = {item.name: array for item, array in zip(self.transform.measured, arrays, strict=True)}
        features = set(self.transform.features)
        for item in self.transform.columns:
            if item.name in varying:
                yield item, varying[item.name]
            elif kind == "table" and item.name in features:
                yield item, np.full(len(rows.codes), _constant_value(item))

    def _replaced_numbers(self, numbers: Floats) -> Floats:
        return _filled(numbers, self.missing_numbers)

    def _replaced_codes(self, codes: Codes) -> Codes:
        if self.typical_codes is None:
            return codes
        never_missing = self._never_missing[len(self.medians) :]
        unknown = (codes == self._level_counts) | ((codes < 0) & never_missing)
        return np.where(unknown, np.array(self.typical_codes, np.int32), codes)

    @cached_property
    def missing_numbers(self) -> Floats:
        """What a missing number becomes for a model that accepts NaN."""
        replaced = self._never_missing[: len(self.medians)] & (self.typical_codes is not None)
        return np.where(replaced, self.medians, np.nan)

    @cached_property
    def _never_missing(self) -> Mask:
        return np.array([not item.missing for item in self.transform.measured], bool)

    @cached_property
    def _level_counts(self) -> Codes:
        return np.array([len(item.levels or ()) for item in self.transform.categories], np.int32)

    @cached_property
    def level_texts(self) -> dict[Any, NDArray[Any]]:
        """Each category's levels as distinct texts. Then comes "", for a new or missing level."""
        return {
            item.name: np.array([*_as_text(item.levels or []), ""], object)
            for item in self.transform.categories
        }

    @cached_property
    def _scaled_range(self) -> tuple[Floats, Floats]:
        lowest = [item.scaled_number(item.low) for item in self.transform.numbers]
        highest = [item.scaled_number(item.high) for item in self.transform.numbers]
        return np.array(lowest, float), np.array(highest, float)

    @cached_property
    def _marks(self) -> list[str]:
        return [
            *(f"out_of_range: {item.name}" for item in self.transform.numbers),
            *(f"unseen: {item.name}" for item in self.transform.categories),
            *(f"gap: {item.name}" for item in self.transform.measured),
        ]


def weights_of(frame: pd.DataFrame, names: list[Any]) -> Floats:
    """Each row's sample weight: the column in `names`, if there is one, and otherwise 1."""
    return frame[names[0]].to_numpy(np.float64, na_value=0) if names else np.ones(len(frame))


def _number(frame: pd.DataFrame, item: Column, scaled: bool) -> Floats:
    return as_floats(frame[item.name]) if scaled else item.scaled(frame[item.name])


def _filled(numbers: Floats, replacements: Floats | list[float]) -> Floats:
    """A copy within the range of float32, with each column's replacement where a number is missing."""
    filled = np.minimum(numbers, MAX_FLOAT32)
    np.maximum(filled, -MAX_FLOAT32, out=filled)
    np.copyto(filled, replacements, where=np.isnan(filled))
    return filled


def _constant_value(item: Column) -> float:
    """The scaled number or the code of a column that did not vary, and may have been empty."""
    if item.levels is None:
        return np.nan if item.low is None else 0.0
    return 0 if item.levels else -1


def _as_text(levels: list[Any]) -> list[str]:
    texts = list(map(str, levels))
    return texts if len(set(texts)) == len(texts) else list(map(repr, levels))


def _typical_code(codes: Codes, labels: NDArray[Any]) -> int:
    """The level whose rows are most surely an ordinary mix of the classes.

    Each level is judged by the chi-square distance of its class shares from the table's, plus the distance
    that chance alone gives so few rows.
    """
    present = codes >= 0
    classes = int(labels.max()) + 1
    cells = codes[present].astype(np.int64) * classes + labels[present]
    counts = np.bincount(cells, minlength=(int(codes.max()) + 1) * classes).reshape(-1, classes)
    sizes = np.maximum(counts.sum(axis=1), 1)
    overall = np.bincount(labels) / len(labels)
    distances = ((counts / sizes[:, None] - overall) ** 2 / overall).sum(axis=1)
    return int(np.argmin(distances + max(classes - 1, 1) / sizes))
