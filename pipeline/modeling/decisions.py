"""Turn a fitted estimator's outputs into calibrated probabilities and into decisions."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Floats
from ..errors import SettingsError
from ..settings.values import Objective
from .calibration import Calibration, OutOfFoldPredictions, calibrate
from .metrics import Scorer
from .thresholds import best_class_weights, best_threshold, cheapest_threshold

MIN_PRIOR_SHIFT = 0.05  # if no class's share moved by more, the estimator's probabilities are kept
STORED_KEYS = ("positive", "calibration", "cut", "gains")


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


def objective_of(threshold: str | float, classes: int) -> Objective:
    """What a `threshold` setting aims at. A probability, with more than two classes, is a SettingsError."""
    if classes > 2 and not isinstance(threshold, str):
        raise SettingsError(
            f"A threshold of {threshold} needs two classes, but there are {classes}. Use balanced or tuned."
        )
    named = isinstance(threshold, str) and threshold not in ("balanced", "tuned")
    return Objective.parse(str(threshold) if named else "g_mean")


class Priors(NamedTuple):
    """What is known of a fitted estimator before it has predicted anything."""

    real: NDArray[Any]  # each class's total weight in the real rows
    trained: NDArray[Any]  # and in the rows that the estimator saw
    margins: bool  # whether its outputs are margins, and not probabilities


def fit_decision_rule(
    priors: Priors,
    held_out: Callable[[], OutOfFoldPredictions],
    threshold: str | float,
    scorer: Scorer,
    calibrating: bool = True,
) -> DecisionRule:
    """Calibrate an estimator if balancing moved the prior, and set its threshold for the scorer's objective.

    `held_out` gives its outputs for real rows that it has not seen, and is called at most once.
    """
    predictions, rule, tiny = cache(held_out), DecisionRule(scorer.positive), np.finfo(float).tiny
    shares = priors.real / priors.real.sum()
    shift = np.log(shares + tiny) - np.log(priors.trained / priors.trained.sum() + tiny)
    if priors.margins or np.abs(shift).max() > MIN_PRIOR_SHIFT:
        evidence = predictions() if calibrating else OutOfFoldPredictions.none(len(shares))
        rule = replace(rule, calibration=calibrate(evidence, shift, priors.margins))
    if not isinstance(threshold, str):
        return replace(rule, threshold=float(threshold))
    if threshold == "balanced":
        return rule
    rows = predictions()._replace(outputs=rule.probabilities(predictions().outputs))
    if np.count_nonzero(np.bincount(rows.labels, rows.weights)) < 2:
        if scorer.objective.name != "cost":
            return rule
        rows = OutOfFoldPredictions.none(len(shares))  # costs can go by the probabilities alone
    if len(shares) > 2:
        return replace(rule, class_weights=best_class_weights(rows, shares, scorer))
    if scorer.objective.name == "cost":
        return replace(
            rule, threshold=cheapest_threshold(rows, scorer, bool(rule.calibration and calibrating))
        )
    return replace(rule, threshold=best_threshold(rows, scorer))
