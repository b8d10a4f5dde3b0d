"""Turn a table into the matrix that a model reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from .._utils.arrays import Floats
from ..blocks.frames import as_floats
from ..errors import DataError, listing
from ..preprocessing.one_hot import one_hot, sparse_one_hot
from ..preprocessing.transform import AS_RELEASED, Column, Transform
from ..settings import Model

MOST_INDICATORS = 32  # levels of a column whose indicators are stored densely
# Shares of a column's range by which a value may lie outside it, and still look raw or scaled.
RAW_LEEWAY, SCALED_LEEWAY = 0.1, 1.0
MAX_FLOAT32 = 1e30  # trees read float32


@dataclass(frozen=True)
class Features:
    """Scaled numbers with missing values at the median, then categories.

    Columns of other roles are left out.
    """

    transform: Transform
    scaled: bool  # whether the frames come min-max scaled
    medians: list[float]

    @staticmethod
    def fit(real: pd.DataFrame, transform: Transform, scaled: bool) -> "Features":
        """Find the medians of the real training rows."""
        medians = [float(np.nanmedian(_number(real, item, scaled))) for item in transform.numbers]
        return Features(transform, scaled, medians)

    def matrix(self, frame: pd.DataFrame, model: Model) -> Any:
        """Encode rows.

        A category with many levels stays as codes for trees, and is sparse for other models.
        """
        numbers, categories = self.transform.numbers, self.transform.categories
        if missing := [item.name for item in (*numbers, *categories) if item.name not in frame]:
            raise DataError(f"The rows lack {listing(missing)}, which the model reads.")
        dense, wide = list[NDArray[Any]](), []
        for item, median in zip(numbers, self.medians, strict=True):
            values = _number(frame, item, self.scaled).clip(-MAX_FLOAT32, MAX_FLOAT32)
            dense.append(np.where(np.isnan(values), median, values))
        for item in categories:
            codes, levels = item.codes(frame[item.name]), len(item.levels or ())
            if levels <= MOST_INDICATORS:
                dense.append(one_hot(codes, np.arange(int(levels == 2 and not item.missing), levels)))
            elif model in ("forest", "boosting"):
                dense.append(codes)
            else:
                wide.append(sparse_one_hot(codes, levels))
        values = np.column_stack(dense or [np.zeros(len(frame))]).astype(np.float64, copy=False)
        return sparse.hstack([sparse.csr_array(values), *wide], format="csr") if wide else values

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

    def weights(self, frame: pd.DataFrame) -> Floats:
        """Each row's sample weight."""
        return weights_of(frame, self.transform.named("weight"))


def weights_of(frame: pd.DataFrame, names: list[Any]) -> Floats:
    """Each row's sample weight: the column in `names`, if there is one, and otherwise 1."""
    return frame[names[0]].to_numpy(np.float64, na_value=0) if names else np.ones(len(frame))


def _number(frame: pd.DataFrame, item: Column, scaled: bool) -> Floats:
    return as_floats(frame[item.name]) if scaled else item.scaled(frame[item.name])
