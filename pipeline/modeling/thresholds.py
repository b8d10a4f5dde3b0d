"""Find the threshold that serves an objective best, on real rows that the model has not seen."""

import numpy as np
from scipy.special import expit

from .._utils.arrays import Floats
from .calibration import OutOfFoldPredictions, calibrate
from .metrics import RankingCurve, Scorer

RARITY_POWERS = np.linspace(0, 1.5, 16)
CLEAR = 3.0  # standard errors by which the rows' own cheapest threshold must beat the calibrated one


def best_threshold(rows: OutOfFoldPredictions, scorer: Scorer) -> float:
    """The threshold, midway between two probabilities, that scores best on these rows.

    Objectives that no threshold affects, such as ROC AUC, get the best G-mean. If no threshold reaches the
    precision that was asked for, it is the one that comes nearest.
    """
    curve = RankingCurve.of(rows.outputs[:, scorer.positive], rows.labels == scorer.positive, rows.weights)
    (levels, hits, alarms), (name, value) = curve, scorer.objective
    if name == "f_measure":
        merit = hits / (hits[-1] + hits + alarms)
    elif name == "cost":
        merit = hits * (value or 1) - alarms
    elif name == "precision_at_top":
        merit = -np.abs((hits + alarms) / (hits[-1] + alarms[-1]) - (value or 0))
    elif name == "recall_at_precision":
        reached = curve.precision >= min(value or 0, curve.precision.max()) - 1e-12
        merit = np.where(reached, hits + curve.precision * 1e-9, -1)  # of equal recalls, the most precise
    else:
        merit = hits * (alarms[-1] - alarms)
    best = len(merit) - 1 - int(merit[::-1].argmax())
    return float((levels[best] + levels[min(best + 1, len(levels) - 1)]) / 2)


def cheapest_threshold(rows: OutOfFoldPredictions, scorer: Scorer, calibrated: bool) -> float:
    """The threshold at which a row's real probability is 1 / (1 + the cost of a miss).

    That varies much less from sample to sample than the threshold that is cheapest on the rows, which is
    taken only if it is clearly cheaper. Unless the outputs are `calibrated` already, a calibration on the
    rows translates the real probability into the model's own.
    """
    positive, cost = scorer.positive, scorer.objective.value or 1
    threshold = 1 / (1 + cost)
    if not len(rows.labels):
        return threshold
    if not calibrated:
        said = expit(np.linspace(-25, 25, 5001))
        outputs = np.column_stack([said, 1 - said] if positive == 0 else [1 - said, said])
        threshold = float(
            np.interp(threshold, calibrate(rows, np.zeros(2), False)(outputs)[:, positive], said)
        )
    cheapest, said = best_threshold(rows, scorer), rows.outputs[:, positive]
    moved = rows.weights * ((said >= cheapest).astype(int) - (said >= threshold))
    saved = moved @ np.where(rows.labels == positive, cost, -1)
    # If the rows between the two thresholds broke even, each one's saving would have the variance `cost`.
    return cheapest if saved > CLEAR * np.sqrt(cost * moved @ moved) else threshold


def best_class_weights(rows: OutOfFoldPredictions, shares: Floats, scorer: Scorer) -> list[float]:
    """With more than two classes, the factors on their probabilities that score best.

    For a cost, they are the costs. Otherwise each class gets a power of its rarity, and recall breaks ties,
    as G-mean is often 0.
    """
    if scorer.objective.name == "cost":
        return list(map(float, scorer.costs))

    def merit(class_weights: Floats) -> tuple[float, float]:
        decisions = np.asarray((rows.outputs * class_weights).argmax(axis=1), np.int32)
        scores = scorer.score_decisions(rows.labels, decisions, rows.weights)
        return scores["f_measure" if scorer.objective.name == "f_measure" else "g_mean"] or 0.0, scores[
            "recall"
        ] or 0.0

    return list(map(float, max((np.maximum(shares, 1e-12) ** -power for power in RARITY_POWERS), key=merit)))
