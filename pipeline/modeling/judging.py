"""Score one or two models on the same real rows, with intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .intervals import DIGITS, Bootstrap, Interval, Predicted, Truth
from .metric_names import ALERT_OBJECTIVES, IDEAL, falls_short
from .metrics import Scorer, brier

OF_PROBABILITIES = ("roc_auc", "average_precision", "brier", IDEAL)  # no decision enters these
DELIVERED_AS = {"recall_at_precision": "recall", "precision_at_top": "precision"}


def assess(truth: Truth, models: Mapping[str, Predicted], scorer: Scorer) -> dict[str, Any]:
    """Return each model's scores under its name, with `intervals` and unweighted `counts` by the same names.

    With two models, `intervals` also has the `difference`: the first one's score less the second's.
    With more than two classes, `per_class` has each class's scores.
    """
    bootstrap = Bootstrap(truth, scorer)
    objective = scorer.objective.name
    found: dict[str, Any] = {}
    intervals: dict[str, dict[str, Interval]] = {}
    spreads = []
    for name, predicted in models.items():
        probabilities, decisions = predicted
        scores = scorer.score(truth.labels, decisions, probabilities, truth.weights, truth.amounts)
        scores["brier"] = brier(truth.labels, probabilities, truth.weights)
        spread = bootstrap.spread(predicted, scores)
        if objective in ALERT_OBJECTIVES:  # the model has one threshold, and not the best one for these rows
            views: list[dict[str, Any]] = [scores, spread.plain, spread.unlucky, spread.lucky]
            for view in views:
                view[IDEAL] = view[objective]
                view[objective] = view[DELIVERED_AS[objective]]
        if objective == "recall_at_precision":
            precision = spread.interval("precision", scores["precision"])
            if falls_short(precision, scorer.objective.value or 0):
                scores[objective] = None
        found[name] = {key: value and round(value, DIGITS) for key, value in scores.items()}
        intervals[name] = {key: spread.interval(key, value) for key, value in scores.items()}
        spreads.append(spread)
    if len(models) == 2:
        first, second = found.values()
        intervals["difference"] = {}
        for key in first:
            change = None if first[key] is None or second[key] is None else first[key] - second[key]
            of_decisions = key not in OF_PROBABILITIES
            intervals["difference"][key] = spreads[0].difference(spreads[1], key, change, of_decisions)
    found["intervals"] = intervals
    found["counts"] = {name: _counts(truth, predicted, scorer) for name, predicted in models.items()}
    if len(scorer.counts) > 2 and len(truth.labels):
        found["per_class"] = {
            name: _per_class(truth, predicted, scorer) for name, predicted in models.items()
        }
    return found


def _counts(truth: Truth, predicted: Predicted, scorer: Scorer) -> dict[str, int]:
    """Rows, whatever their weight. A row is flagged if it gets any class but the ordinary one."""
    flagged = predicted.decisions != scorer.ordinary
    right = predicted.decisions == truth.labels
    return {
        "flagged": int(np.count_nonzero(flagged)),
        "rightly_flagged": int(np.count_nonzero(flagged & right)),
        "missed": int(np.count_nonzero((truth.labels != scorer.ordinary) & ~right)),
    }


def _per_class(truth: Truth, predicted: Predicted, scorer: Scorer) -> dict[str, Any]:
    scores = scorer.per_class(truth.labels, predicted.decisions, predicted.probabilities, truth.weights)
    return dict(zip(map(str, scorer.classes), scores, strict=True))
