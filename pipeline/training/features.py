"""From a table to the matrix that a model reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats
from ..errors import DataError, listing
from ..settings import Model
from ..space.transform import AS_RELEASED, Column, Transform

MOST_INDICATORS = 32  # levels of a column whose indicators are stored densely
# Shares of a column's range by which a value may lie outside it, and still look raw or scaled.
RAW_LEEWAY, SCALED_LEEWAY = 0.1, 1.0
LARGEST = 1e30  # trees read float32


@dataclass(frozen=True)
class Features:
    """Scaled numbers with gaps filled, then categories. ID, carried, weight and group columns stay out."""

    transform: Transform
    scaled: bool  # whether the frames come min-max scaled
    medians: list[float]

    @staticmethod
    def fit(real: pd.DataFrame, transform: Transform, scaled: bool) -> "Features":
        medians = [float(np.nanmedian(_number(real, item, scaled))) for item in transform.numbers]
        return Features(transform, scaled, medians)

    def matrix(self, frame: pd.DataFrame, model: Model) -> Any:
        """A column of many levels is its codes for trees, and sparse indicators for the other models."""
        numbers, categories = self.transform.numbers, self.transform.categories
        if missing := [item.name for item in (*numbers, *categories) if item.name not in frame]:
            raise DataError(f"The rows lack {listing(missing)}, which the model reads.")
        dense, wide = [], []
        for item, median in zip(numbers, self.medians, strict=True):
            values = _number(frame, item, self.scaled).clip(-LARGEST, LARGEST)
            dense.append(np.where(np.isnan(values), median, values))
        for item in categories:
            codes, levels = item.codes(frame[item.name]), len(item.levels or ())
            if levels <= MOST_INDICATORS:
                dense += [codes == code for code in range(levels == 2 and not item.gaps, levels)]
            elif model in ("forest", "boosting"):
                dense.append(codes)
            else:
                rows = np.flatnonzero((codes >= 0) & (codes < levels)).astype(np.int32)
                wide.append(sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(frame), levels)))
        values = np.column_stack(dense or [np.zeros(len(frame))]).astype(np.float64, copy=False)
        return sparse.hstack([sparse.csr_array(values), *wide], format="csr") if wide else values

    def check_units(self, frame: pd.DataFrame) -> None:
        """Refuse raw rows if the model reads scaled ones, and scaled rows if it reads raw ones."""
        numbers = [item for item in self.transform.numbers if item.name in frame]
        if frame.attrs.get(AS_RELEASED) or not numbers or not len(frame):
            return
        values = np.column_stack([frame[item.name].to_numpy(np.float64, na_value=np.nan) for item in numbers])
        low, high = np.array([item.bounds for item in numbers]).T
        raw = np.abs((values - low) / (high - low) - 0.5) <= 0.5 + RAW_LEEWAY
        scaled = np.abs(values - 0.5) <= 0.5 + SCALED_LEEWAY
        right, wrong = (scaled, raw) if self.scaled else (raw, scaled)
        if ((wrong & ~right).sum(axis=1) > (right & ~wrong).sum(axis=1)).mean() > 0.5:
            found, wanted = ("in their own units", "scaled") if self.scaled else ("scaled", "unscaled")
            raise DataError(
                f"The rows seem to be {found}, and the model reads {wanted} ones. Pass raw rows through its "
                "release first: load_release(...).apply(rows).table, or `steelyard apply`."
            )

    def weights(self, frame: pd.DataFrame) -> Floats:
        return weights_of(frame, self.transform.named("weight"))


def weights_of(frame: pd.DataFrame, names: list[Any]) -> Floats:
    """`names` has the weight column, if there is one."""
    return frame[names[0]].to_numpy(np.float64, na_value=0) if names else np.ones(len(frame))


def _number(frame: pd.DataFrame, item: Column, scaled: bool) -> Floats:
    values: Floats = frame[item.name].to_numpy(np.float64, na_value=np.nan)
    low, high = item.low or 0.0, item.high or 0.0
    return values if scaled else (values - low) / (high - low)


def stacked(first: Any, second: Any) -> Any:
    return sparse.vstack([first, second], "csr") if sparse.issparse(first) else np.vstack([first, second])
