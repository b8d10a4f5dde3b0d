"""Find the threshold that serves an objective best, on real rows that the model has not seen."""

import numpy as np
from scipy.special import expit

from .._utils.arrays import Codes, Floats
from .calibration import OutOfFoldPredictions, calibrate
from .metrics import RankingCurve, Scorer

RARITY_POWERS = np.linspace(0, 1.5, 16)
CLEAR = 3.0  # standard errors by which the rows' own cheapest threshold must beat the calibrated one
# Standard errors by which a precision must exceed the one asked for. With none, the last threshold that
# reaches it is usually one that was lucky, and most models fall short on new rows.
PRECISION_MARGIN = 1.5
TRIED_THRESHOLDS = 40  # for a scorer of the user's, which must be called for each


def best_threshold(rows: OutOfFoldPredictions, scorer: Scorer) -> float:
    """The threshold, midway between two probabilities, that scores best on these rows.

    Objectives that no threshold affects, such as ROC AUC, get the best G-mean.
    """
    curve = _curve(rows, scorer, rows.weights)
    levels, hits, alarms = curve
    objective = scorer.objective
    if objective.name == "scorer" and scorer.uses_threshold:
        merit = _own_merit(curve, rows, scorer)
    elif objective.name == "f_measure":
        merit = hits / (hits[-1] + hits + alarms)
    elif objective.name == "cost":
        merit = hits * scorer.cost_ratio - alarms
    elif objective.name == "precision_at_top":
        merit = -np.abs((hits + alarms) / (hits[-1] + alarms[-1]) - (objective.value or 0))
    else:
        merit = hits * (alarms[-1] - alarms)
    return _below_best(levels, merit)


def precise_threshold(rows: OutOfFoldPredictions, scorer: Scorer) -> tuple[float, str | None]:
    """The threshold with the most recall at which new rows should have the precision that was asked for.

    If there is none, it is the one with the best precision that can be relied on, and a sentence says so.
    """
    wanted = scorer.objective.value or 0
    curve = _curve(rows, scorer, rows.weights)
    squares = _curve(rows, scorer, rows.weights**2)
    alerts = (curve.hits + curve.alarms) ** 2 / (squares.hits + squares.alarms)  # Kish's effective count
    assured = _wilson_floor(curve.precision, alerts, PRECISION_MARGIN)
    if assured.max() >= wanted:
        most_recall = curve.hits == curve.hits[assured >= wanted].max()
        return _below_best(curve.levels, np.where(most_recall, assured, -1)), None
    shortfall = (
        f"A precision of {wanted:g} is out of reach: on held-out rows, no threshold can be relied on for "
        f"more than {np.floor(assured.max() * 100) / 100:.2f}. The model uses the one that comes nearest."
    )
    return _below_best(curve.levels, assured), shortfall


def cheapest_threshold(rows: OutOfFoldPredictions, scorer: Scorer, calibrated: bool) -> float:
    """The threshold at which a row's real probability is 1 / (1 + the cost of a miss, in false alarms).

    That varies much less from sample to sample than the threshold that is cheapest on the rows, which is
    taken only if it is clearly cheaper. Unless the outputs are `calibrated` already, a calibration on the
    rows translates the real probability into the model's own.
    """
    positive = scorer.positive
    cost = scorer.cost_ratio
    threshold = 1 / (1 + cost)
    if not len(rows.labels):
        return threshold
    if not calibrated:
        said = expit(np.linspace(-25, 25, 5001))
        outputs = np.column_stack([said, 1 - said] if positive == 0 else [1 - said, said])
        real = calibrate(rows, np.zeros(2), False)(outputs)[:, positive]
        threshold = float(np.interp(threshold, real, said))
    cheapest = best_threshold(rows, scorer)
    said = rows.outputs[:, positive]
    moved = rows.weights * ((said >= cheapest).astype(int) - (said >= threshold))
    saved = moved @ np.where(rows.labels == positive, cost, -1)
    # If the rows between the two thresholds broke even, each one's saving would have the variance `cost`.
    return cheapest if saved > CLEAR * np.sqrt(cost * moved @ moved) else threshold


def within_reach(threshold: float, probabilities: Floats) -> float:
    """The threshold, or if none of these probabilities reaches it, one that their highest does."""
    levels = np.unique(probabilities)
    return threshold if levels[-1] >= threshold else float(levels[-2:].mean())


def best_class_weights(rows: OutOfFoldPredictions, shares: Floats, scorer: Scorer) -> list[float]:
    """With more than two classes, the factors on their probabilities that score best.

    For a cost, they are the costs. Otherwise each class gets a power of its rarity, and recall breaks ties,
    as G-mean is often 0.
    """
    if scorer.objective.name == "cost":
        return list(map(float, scorer.costs))
    aim = scorer.objective.name if scorer.uses_threshold else "g_mean"

    def merit(class_weights: Floats) -> tuple[float, float]:
        decisions = np.asarray((rows.outputs * class_weights).argmax(axis=1), np.int32)
        scores = scorer.score_decisions(rows.labels, decisions, rows.weights)
        if aim == "scorer":
            scores[aim] = scorer.own(rows.labels, decisions, rows.outputs, rows.weights, rows.X)
        return scores[aim] or 0.0, scores["recall"] or 0.0

    tried = (np.maximum(shares, 1e-12) ** -power for power in RARITY_POWERS)
    return list(map(float, max(tried, key=merit)))


def _curve(rows: OutOfFoldPredictions, scorer: Scorer, weights: Floats) -> RankingCurve:
    return RankingCurve.of(rows.outputs[:, scorer.positive], rows.labels == scorer.positive, weights)


def _below_best(levels: Floats, merit: Floats) -> float:
    """The probability midway between the level of most merit and the next. Of equals, the lowest wins."""
    best = len(merit) - 1 - int(merit[::-1].argmax())
    return float((levels[best] + levels[min(best + 1, len(levels) - 1)]) / 2)


def _wilson_floor(share: Floats, count: Floats, errors: float) -> Floats:
    """The lower end of Wilson's interval for a share of so many rows, at so many standard errors."""
    spread = errors * np.sqrt(share * (1 - share) / count + (errors / count) ** 2 / 4)
    return np.asarray((share + errors**2 / (2 * count) - spread) / (1 + errors**2 / count)).clip(min=0)


def _own_merit(curve: RankingCurve, rows: OutOfFoldPredictions, scorer: Scorer) -> Floats:
    """The user's score at even steps of recall, and minus infinity at the levels between them."""
    steps = np.searchsorted(curve.hits, np.linspace(0, curve.hits[-1], TRIED_THRESHOLDS))
    merit = np.full(len(curve.levels), -np.inf)
    for step in np.unique(steps):
        called = rows.outputs[:, scorer.positive] >= curve.levels[step]
        decisions: Codes = np.where(called, scorer.positive, 1 - scorer.positive).astype(np.int32)
        score = scorer.own(rows.labels, decisions, rows.outputs, rows.weights, rows.X)
        merit[step] = -np.inf if score is None else score
    return merit
