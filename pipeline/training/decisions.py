"""What follows a fitted estimator: its probabilities, and apart from them, its decisions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Codes, Floats
from ..errors import SettingsError
from ..settings import Metric
from .calibration import Calibration, Held, calibrate
from .metrics import confusion, of_confusion
from .models import gives_probabilities

UNMOVED = 0.05  # change in every class's share below which an estimator's own probabilities stand
TILTS = np.linspace(0, 1.5, 16)


@dataclass(frozen=True)
class Decider:
    positive: int
    calibration: Calibration | None = None
    cut: float | None = None  # two classes: the probability from which a row is called positive
    gains: list[float] | None = None  # more: what each class's probability is multiplied by

    def probabilities(self, outputs: Floats) -> Floats:
        return self.calibration(outputs) if self.calibration else outputs

    @property
    def defers(self) -> bool:
        """Whether the estimator's own decisions stand."""
        return self.cut is None and self.gains is None

    def decisions(self, outputs: Floats) -> Codes:
        if self.cut is not None:
            called = self.probabilities(outputs)[:, self.positive] >= self.cut
            return np.where(called, self.positive, 1 - self.positive).astype(np.int32)
        return np.asarray((self.probabilities(outputs) * np.array(self.gains)).argmax(axis=1), np.int32)

    def threshold(self, classes: int) -> float | None:
        """The real probability at which the decision between two classes turns."""
        if self.cut is not None or classes > 2:
            return self.cut
        undecided = 0.0 if self.calibration and self.calibration.floor is None else 0.5
        return float(self.probabilities(np.full((1, 2), undecided))[0, self.positive])


def refuse_threshold(threshold: str | float, classes: int) -> None:
    if classes > 2 and not isinstance(threshold, str):
        raise SettingsError(
            f"A threshold of {threshold} needs two classes, but there are {classes}. Use balanced or tuned."
        )


def decider(
    estimator: Any,
    real: NDArray[Any],
    trained: NDArray[Any],
    out_of_fold: Callable[[], Held],
    threshold: str | float,
    positive: int,
    metric: Metric = "g_mean",
    calibrating: bool = True,
) -> Decider:
    """`real` and `trained` are each class's weight in the real rows and in those the estimator saw."""
    held, made = cache(out_of_fold), Decider(positive)
    tiny = np.finfo(float).tiny
    shift = np.log(real / real.sum() + tiny) - np.log(trained / trained.sum() + tiny)
    if not gives_probabilities(estimator) or np.abs(shift).max() > UNMOVED:
        evidence = held() if calibrating else Held.none(len(real))
        made = Decider(positive, calibrate(evidence, shift, not gives_probabilities(estimator)))
    if not isinstance(threshold, str):
        return replace(made, cut=float(threshold))
    if threshold == "balanced" or np.count_nonzero(np.bincount(held().labels, held().weights)) < 2:
        return made
    rows = held()._replace(outputs=made.probabilities(held().outputs))
    if len(real) == 2:
        return replace(made, cut=best_cut(rows, positive, metric))
    return replace(made, gains=_best_gains(rows, real / real.sum(), metric))


def best_cut(rows: Held, positive: int, metric: Metric) -> float:
    """Midway between two probabilities, where the F-measure, if asked for, or else the G-mean is highest."""
    levels, level = np.unique(rows.outputs[:, positive], return_inverse=True)
    hits, alarms = (
        np.bincount(level, rows.weights * own)[::-1].cumsum()[::-1]
        for own in (rows.labels == positive, rows.labels != positive)
    )
    merit = hits / (hits[0] + hits + alarms) if metric == "f_measure" else hits * (alarms[0] - alarms)
    best = int(merit.argmax())
    return float((levels[best] + levels[max(best - 1, 0)]) / 2)


def _best_gains(rows: Held, shares: Floats, metric: Metric) -> list[float]:
    """Each class is favoured by a power of its rarity. Recall settles ties, as a G-mean is often 0."""

    def merit(gains: Floats) -> tuple[float, float]:
        decisions = np.asarray((rows.outputs * gains).argmax(axis=1), np.int32)
        scores = of_confusion(confusion(rows.labels, decisions, len(shares), rows.weights), 0)
        return scores["f_measure" if metric == "f_measure" else "g_mean"] or 0.0, scores["recall"] or 0.0

    return list(map(float, max((np.maximum(shares, 1e-12) ** -tilt for tilt in TILTS), key=merit)))
