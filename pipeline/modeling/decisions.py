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
from .metrics import RowCost, Scorer, typical_amount
from .thresholds import (
    best_class_weights,
    best_threshold,
    cheapest_threshold,
    precise_threshold,
    within_reach,
)

MIN_PRIOR_SHIFT = 0.05  # if no class's share moved by more, the estimator's probabilities are kept


@dataclass(frozen=True)
class DecisionRule:
    """A calibration and a way to decide. Without either, the estimator's own are used."""

    positive: int
    calibration: Calibration | None = None
    threshold: float | None = None  # with two classes, the probability from which a row is positive
    class_weights: list[float] | None = None  # with more, the factor on each class's probability
    row_cost: RowCost | None = None  # in place of either, if the cost of a miss depends on the row
    shortfall: str | None = None  # a sentence for the user, if the objective was out of reach

    def to_json(self) -> dict[str, Any]:
        """The rule as model files store it."""
        return {
            "positive": self.positive,
            "calibration": self.calibration and asdict(self.calibration),
            "cut": self.threshold,
            "gains": self.class_weights,
            "row_cost": self.row_cost and asdict(self.row_cost),
            "shortfall": self.shortfall,
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "DecisionRule":
        """The inverse of `to_json`. Models before version 0.4.0 have no `row_cost` or `shortfall`."""
        return DecisionRule(
            stored["positive"],
            Calibration(**stored["calibration"]) if stored["calibration"] else None,
            stored["cut"],
            stored["gains"],
            RowCost(**stored["row_cost"]) if stored.get("row_cost") else None,
            stored.get("shortfall"),
        )

    def probabilities(self, outputs: Floats) -> Floats:
        """Calibrate an estimator's outputs."""
        return self.calibration(outputs) if self.calibration else outputs

    @property
    def defers(self) -> bool:
        """Whether the estimator's own `predict` decides."""
        return self.threshold is None and self.class_weights is None and self.row_cost is None

    @property
    def cost_column(self) -> str | None:
        """The column whose amounts `decisions` needs, if any."""
        return self.row_cost.column if self.row_cost else None

    def decisions(self, outputs: Floats, amounts: Floats | None = None) -> Codes:
        """Each row's class number. `amounts` are the values of `cost_column`, in its own units."""
        probabilities = self.probabilities(outputs)
        if self.row_cost is not None:
            assert amounts is not None, "a cost by row needs the rows' amounts"
            return self.row_cost.decisions(probabilities, amounts)
        if self.threshold is not None:
            called = probabilities[:, self.positive] >= self.threshold
            return np.where(called, self.positive, 1 - self.positive).astype(np.int32)
        return np.asarray((probabilities * np.array(self.class_weights)).argmax(axis=1), np.int32)

    def effective_threshold(self, classes: int) -> float | None:
        """The calibrated probability at which the decision turns. None if no one probability decides."""
        if self.threshold is not None or self.row_cost is not None or classes > 2:
            return self.threshold
        undecided = 0.0 if self.calibration and self.calibration.floor is None else 0.5
        return float(self.probabilities(np.full((1, 2), undecided))[0, self.positive])


def objective_of(threshold: str | float, classes: int) -> Objective:
    """What a `threshold` setting aims at. A probability, with more than two classes, is a SettingsError."""
    if classes > 2 and not isinstance(threshold, str):
        raise SettingsError(
            f"A threshold of {threshold} needs two classes, but there are {classes}. Use balanced or tuned."
        )
    return Objective.parse(objective_text(threshold))


def objective_text(threshold: str | float) -> str:
    """The objective that a `threshold` setting names, as settings spell it. If it names none, G-mean."""
    return threshold if isinstance(threshold, str) and threshold not in ("balanced", "tuned") else "g_mean"


class Priors(NamedTuple):
    """What is known of a fitted estimator before it has predicted anything."""

    real: NDArray[Any]  # each class's total weight in the real rows
    trained: NDArray[Any]  # and in the rows that the estimator saw
    margins: bool  # whether its outputs are margins, and not probabilities

    @property
    def shares(self) -> Floats:
        """Each class's share of the real rows."""
        return np.asarray(self.real / self.real.sum())

    @property
    def shift(self) -> Floats:
        """The log of each class's real share over its share of the rows that the estimator saw."""
        tiny = np.finfo(float).tiny
        return np.asarray(np.log(self.shares + tiny) - np.log(self.trained / self.trained.sum() + tiny))


def fit_decision_rule(
    priors: Priors,
    held_out: Callable[[], OutOfFoldPredictions],
    threshold: str | float,
    scorer: Scorer,
    calibrating: bool = True,
    on_training_rows: Callable[[], Floats] | None = None,
) -> DecisionRule:
    """Calibrate an estimator, and set its threshold for the scorer's objective.

    `BalancedClassifier`, the train stage and `compare` all decide by the rule that this returns.

    Parameters
    ----------
    priors : Priors
        Outputs are calibrated if balancing moved the prior, if they are margins, or for a cost by row.
    held_out : callable
        Gives the estimator's outputs for real rows that it has not seen. It is called at most once.
    threshold : str or float
        'balanced' leaves decisions to the estimator, and a number is a probability. Any other text has the
        threshold set for the scorer's objective.
    calibrating : bool
        False only shifts the prior, without a look at the held-out rows.
    on_training_rows : callable, optional
        Gives the estimator's outputs for its real training rows. Pass it if `held_out` comes from other fits,
        whose threshold may lie just above a block of rows that tie in this one.
    """
    held_out = cache(held_out)
    no_rows = OutOfFoldPredictions.none(len(priors.real))
    rule = DecisionRule(scorer.positive)
    by_row = scorer.objective.column is not None  # each row has a threshold, so every probability counts
    if priors.margins or by_row or np.abs(priors.shift).max() > MIN_PRIOR_SHIFT:
        evidence = held_out() if calibrating else no_rows
        rule = replace(rule, calibration=calibrate(evidence, priors.shift, priors.margins))
    if not isinstance(threshold, str):
        return replace(rule, threshold=float(threshold))
    if threshold == "balanced":
        return rule
    rows = held_out()._replace(outputs=rule.probabilities(held_out().outputs))
    rule = _aimed(rule, rows, priors.shares, scorer, calibrated=calibrating and rule.calibration is not None)
    if on_training_rows is None or rule.threshold is None or scorer.objective.name == "cost":
        return rule  # for a cost, flagging no row can be right
    own = rule.probabilities(on_training_rows())[:, scorer.positive]
    return replace(rule, threshold=within_reach(rule.threshold, own))


def _aimed(
    rule: DecisionRule, rows: OutOfFoldPredictions, shares: Floats, scorer: Scorer, calibrated: bool
) -> DecisionRule:
    """Give a rule the way to decide that serves the objective. `rows` have the rule's probabilities."""
    objective = scorer.objective
    if objective.column is not None:
        row_cost = RowCost(objective.column, objective.alarm, scorer.ordinary, typical_amount(rows.amounts))
        return replace(rule, row_cost=row_cost)
    if np.count_nonzero(np.bincount(rows.labels, rows.weights)) < 2:
        if objective.name != "cost":
            too_few = "No threshold could be set, as too few rows can be held out. The model's own is used."
            return replace(rule, shortfall=too_few)
        rows = OutOfFoldPredictions.none(len(shares))  # costs can go by the probabilities alone
    if len(shares) > 2:
        return replace(rule, class_weights=best_class_weights(rows, shares, scorer))
    if objective.name == "cost":
        return replace(rule, threshold=cheapest_threshold(rows, scorer, calibrated))
    if objective.name == "recall_at_precision":
        threshold, shortfall = precise_threshold(rows, scorer)
        return replace(rule, threshold=threshold, shortfall=shortfall)
    return replace(rule, threshold=best_threshold(rows, scorer))
