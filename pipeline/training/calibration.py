"""From a model's outputs to probabilities at the real prevalence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ..arrays import Codes, Floats

FLOORS = 1e-9, 1e-2
SLOPES = 1e-2, 1e2  # positive, so that the order of the rows stays
PULL = 1.0  # towards a plain shift of the prior, which is all that a class of few rows can support


class Held(NamedTuple):
    """Real rows, each with the outputs of a model that saw neither it nor a row drawn from it."""

    outputs: Floats
    labels: Codes
    weights: Floats

    @staticmethod
    def none(classes: int) -> "Held":
        return Held(np.empty((0, classes)), np.empty(0, np.int32), np.empty(0))


@dataclass(frozen=True)
class Calibration:
    """softmax(slope * log(p) + offset), with a slope and an offset for each class.

    For two classes this is beta calibration (Kull, Silva Filho and Flach 2017), or Platt's on margins.
    """

    slopes: list[float]
    offsets: list[float]
    floor: float | None  # added to each p, as a forest says 0; None where the outputs are margins

    def __call__(self, outputs: Floats) -> Floats:
        return np.asarray(softmax(_logs(outputs, self.floor) * self.slopes + self.offsets, axis=1))


def _logs(outputs: Floats, floor: float | None) -> Floats:
    return outputs if floor is None else np.log(outputs + floor)


def calibrate(held: Held, shift: Floats, margins: bool) -> Calibration:
    """`shift` is the log of each class's real share over its share of what the model was trained on."""
    size = len(shift)
    least = held.outputs[held.outputs > 0].min(initial=1.0) if len(held.labels) else 0.0
    floor = None if margins else float(np.clip(least / 2, *FLOORS))
    logs, truth = _logs(held.outputs, floor), np.eye(size)[held.labels]
    weights = held.weights / held.weights.mean() if held.weights.any() else held.weights
    start = np.concatenate([np.ones(size), shift])

    def loss(values: Floats) -> tuple[float, Floats]:
        fitted = log_softmax(logs * values[:size] + values[size:], axis=1)
        errors = (np.exp(fitted) - truth) * weights[:, None]
        slope = np.concatenate([(errors * logs).sum(axis=0), errors.sum(axis=0)])
        surprise = -((fitted * truth).sum(axis=1) * weights).sum()
        return surprise + PULL / 2 * ((values - start) ** 2).sum(), slope + PULL * (values - start)

    best = start
    if weights.any():
        bounds = [SLOPES] * size + [(None, None)] * size
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(best[:size].tolist(), best[size:].tolist(), floor)
