"""Turn a fitted estimator's outputs into calibrated probabilities and into decisions."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Floats
from ..errors import SettingsError
from ..settings import Metric
from .calibration import Calibration, OutOfFoldPredictions, calibrate
from .metrics import score_decisions
from .models import gives_probabilities

MIN_PRIOR_SHIFT = 0.05  # if no class's share moved by more, the estimator's probabilities are kept
STORED_KEYS = ("positive", "calibration", "cut", "gains")
RARITY_POWERS = np.linspace(0, 1.5, 16)


@dataclass(frozen=True)
class DecisionRule:
    """A calibration and a threshold. Without either, the estimator's own outputs and decisions are used."""

    positive: int
    calibration: Calibration | None = None
    threshold: float | None = None  # with two classes, the probability from which a row is positive
    class_weights: list[float] | None = None  # with more, the factor on each class's probability

    def to_json(self) -> dict[str, Any]:
        """The rule as model files and pickles store it."""
        return dict(zip(STORED_KEYS, asdict(self).values(), strict=True))

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "DecisionRule":
        """The inverse of `to_json`."""
        positive, calibration, threshold, class_weights = (stored[key] for key in STORED_KEYS)
        return DecisionRule(positive, calibration and Calibration(**calibration), threshold, class_weights)

    def probabilities(self, outputs: Floats) -> Floats:
        """Calibrate an estimator's outputs."""
        return self.calibration(outputs) if self.calibration else outputs

    @property
    def defers(self) -> bool:
        """Whether the estimator's own `predict` decides."""
        return self.threshold is None and self.class_weights is None

    def decisions(self, outputs: Floats) -> Codes:
        """The class number that the threshold or the class weights give each row."""
        if self.threshold is not None:
            called = self.probabilities(outputs)[:, self.positive] >= self.threshold
            return np.where(called, self.positive, 1 - self.positive).astype(np.int32)
        return np.asarray(
            (self.probabilities(outputs) * np.array(self.class_weights)).argmax(axis=1), np.int32
        )

    def effective_threshold(self, classes: int) -> float | None:
        """The calibrated probability at which the decision between two classes turns."""
        if self.threshold is not None or classes > 2:
            return self.threshold
        undecided = 0.0 if self.calibration and self.calibration.floor is None else 0.5
        return float(self.probabilities(np.full((1, 2), undecided))[0, self.positive])


def check_threshold(threshold: str | float, classes: int) -> None:
    """Raise SettingsError for a numeric threshold with more than two classes."""
    if classes > 2 and not isinstance(threshold, str):
        raise SettingsError(
            f"A threshold of {threshold} needs two classes, but there are {classes}. Use balanced or tuned."
        )


def fit_decision_rule(
    estimator: Any,
    real: NDArray[Any],
    trained: NDArray[Any],
    out_of_fold: Callable[[], OutOfFoldPredictions],
    threshold: str | float,
    positive: int,
    metric: Metric = "g_mean",
    calibrating: bool = True,
) -> DecisionRule:
    """Calibrate an estimator if balancing moved the prior, and set its threshold.

    `real` and `trained` are each class's total weight in the real rows and in the rows that the estimator
    saw. `out_of_fold` is called only if its predictions are needed, and at most once.
    """
    predictions, made = cache(out_of_fold), DecisionRule(positive)
    tiny = np.finfo(float).tiny
    shift = np.log(real / real.sum() + tiny) - np.log(trained / trained.sum() + tiny)
    if not gives_probabilities(estimator) or np.abs(shift).max() > MIN_PRIOR_SHIFT:
        evidence = predictions() if calibrating else OutOfFoldPredictions.none(len(real))
        made = DecisionRule(positive, calibrate(evidence, shift, not gives_probabilities(estimator)))
    if not isinstance(threshold, str):
        return replace(made, threshold=float(threshold))
    if (
        threshold == "balanced"
        or np.count_nonzero(np.bincount(predictions().labels, predictions().weights)) < 2
    ):
        return made
    rows = predictions()._replace(outputs=made.probabilities(predictions().outputs))
    if len(real) == 2:
        return replace(made, threshold=best_threshold(rows, positive, metric))
    return replace(made, class_weights=_best_class_weights(rows, real / real.sum(), metric))


def best_threshold(rows: OutOfFoldPredictions, positive: int, metric: Metric) -> float:
    """Find the threshold with the best F-measure, if that is the metric, and otherwise the best G-mean."""
    levels, level = np.unique(rows.outputs[:, positive], return_inverse=True)
    hits, alarms = (
        np.bincount(level, rows.weights * own)[::-1].cumsum()[::-1]
        for own in (rows.labels == positive, rows.labels != positive)
    )
    merit = hits / (hits[0] + hits + alarms) if metric == "f_measure" else hits * (alarms[0] - alarms)
    best = int(merit.argmax())
    return float((levels[best] + levels[max(best - 1, 0)]) / 2)


def _best_class_weights(rows: OutOfFoldPredictions, shares: Floats, metric: Metric) -> list[float]:
    """Weight each class by the power of its rarity that scores best.

    Recall breaks ties, as G-mean is often 0.
    """

    def merit(class_weights: Floats) -> tuple[float, float]:
        decisions = np.asarray((rows.outputs * class_weights).argmax(axis=1), np.int32)
        scores = score_decisions(rows.labels, decisions, rows.weights, len(shares), 0)
        return scores["f_measure" if metric == "f_measure" else "g_mean"] or 0.0, scores["recall"] or 0.0

    return list(map(float, max((np.maximum(shares, 1e-12) ** -power for power in RARITY_POWERS), key=merit)))
