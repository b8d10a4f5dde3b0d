"""Turn a model's outputs into probabilities at the real prevalence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from .._utils.arrays import Codes, Floats, Positions

FLOORS = 1e-9, 1e-2
SLOPES = 1e-2, 1e2  # positive, so that the order of the rows stays
PENALTY = 1.0  # pulls towards a plain shift of the prior, which is all that a tiny class can support


class OutOfFoldPredictions(NamedTuple):
    """Real rows, with the outputs of models that saw neither them nor rows drawn from them."""

    outputs: Floats
    labels: Codes
    weights: Floats
    amounts: Floats | None = None  # what a miss of each row costs, if the objective names a column
    X: pd.DataFrame | None = None  # the rows themselves, if a scorer of the user's might read them
    positions: Positions | None = None  # of the rows in their table, where that is known

    @staticmethod
    def join(parts: Sequence["OutOfFoldPredictions"]) -> "OutOfFoldPredictions":
        """Join the predictions of several folds."""
        amounts = [part.amounts for part in parts if part.amounts is not None]
        tables = [part.X for part in parts if part.X is not None]
        positions = [part.positions for part in parts if part.positions is not None]
        return OutOfFoldPredictions(
            np.concatenate([part.outputs for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate(amounts) if amounts else None,
            pd.concat(tables) if tables else None,
            np.concatenate(positions) if positions else None,
        )

    @staticmethod
    def none(classes: int) -> "OutOfFoldPredictions":
        """Predictions of no rows."""
        return OutOfFoldPredictions(np.empty((0, classes)), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Calibration:
    """The map `softmax(slope * log(p) + offset)`, with a slope and an offset for each class.

    For two classes this is beta calibration (Kull, Silva Filho and Flach 2017), or Platt scaling on margins.
    """

    slopes: list[float]
    offsets: list[float]
    floor: float | None  # added to each p, as a forest can give 0; None if the outputs are margins

    def __call__(self, outputs: Floats) -> Floats:
        return np.asarray(softmax(_logs(outputs, self.floor) * self.slopes + self.offsets, axis=1))


def _logs(outputs: Floats, floor: float | None) -> Floats:
    return outputs if floor is None else np.log(outputs + floor)


def calibrate(predictions: OutOfFoldPredictions, shift: Floats, margins: bool) -> Calibration:
    """Fit a calibration by penalised log loss. `margins` says that the outputs are not probabilities.

    `shift` is the log of each class's real share over its share of the rows that the model was trained on.
    """
    size = len(shift)
    least = predictions.outputs[predictions.outputs > 0].min(initial=1.0) if len(predictions.labels) else 0.0
    floor = None if margins else float(np.clip(least / 2, *FLOORS))
    # With a row for each class, the sums run along long rows, which is several times faster.
    logs = _logs(predictions.outputs, floor).T.copy()
    truth = np.eye(size).take(predictions.labels, axis=1)
    weights = (
        predictions.weights / predictions.weights.mean() if predictions.weights.any() else predictions.weights
    )
    start = np.concatenate([np.ones(size), shift])

    def loss(values: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(logs * values[:size, None] + values[size:, None], axis=0)
        errors = (np.exp(fitted) - truth) * weights
        slope = np.concatenate([(errors * logs).sum(axis=1), errors.sum(axis=1)])
        log_loss = -((fitted * truth).sum(axis=0) * weights).sum()
        return log_loss + PENALTY / 2 * ((values - start) ** 2).sum(), slope + PENALTY * (values - start)

    best = start
    if weights.any():
        bounds = [SLOPES] * size + [(None, None)] * size
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(best[:size].tolist(), best[size:].tolist(), floor)
