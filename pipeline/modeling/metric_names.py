"""The scores that Steelyard reports: their names in files and for people, and which way is better."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class MetricName(NamedTuple):
    """How a score is shown to people."""

    label: str
    direction: int = 1  # 1 if higher is better, -1 if lower is, and 0 if neither


ALERT_OBJECTIVES = ("recall_at_precision", "precision_at_top")
NEGLIGIBLE_AUC = 0.003  # with many rows, even a smaller loss is beyond chance
IDEAL = "at_ideal_threshold"  # an objective's score if the threshold were chosen on the scored rows
METRICS = {
    "cost": MetricName("cost per row", -1),
    "scorer": MetricName("score"),
    "recall_at_precision": MetricName("recall at the precision"),
    "precision_at_top": MetricName("precision in the top share"),
    IDEAL: MetricName("objective at the ideal threshold"),
    "recall": MetricName("recall"),
    "precision": MetricName("precision"),
    "specificity": MetricName("specificity"),
    "f_measure": MetricName("F-measure"),
    "g_mean": MetricName("G-mean"),
    "roc_auc": MetricName("ROC AUC"),
    "average_precision": MetricName("average precision"),
    "accuracy": MetricName("accuracy"),
    "brier": MetricName("Brier score (lower is better)", -1),
    "alert_rate": MetricName("share of rows flagged", 0),
    "threshold": MetricName("decision threshold", 0),
}


def judged_by(objective: str) -> str:
    """The score by which two models with an objective of this name are compared.

    Recall at two different precisions cannot be compared, so such objectives go by their ideal thresholds.
    """
    return IDEAL if objective in ALERT_OBJECTIVES else objective


def clear_gain(difference: Mapping[str, float] | None, score: str) -> int:
    """1 if the interval of a difference in this score shows a gain, -1 if a loss, and 0 if it includes 0."""
    if difference is None or difference["low"] <= 0 <= difference["high"]:
        return 0
    return METRICS[score].direction * (1 if difference["low"] > 0 else -1)


def falls_short(precision: Mapping[str, float] | None, wanted: float) -> bool:
    """Whether the interval of a precision lies wholly under the one that was asked for."""
    return precision is not None and precision["high"] < wanted


def ranking_loss(scores: Mapping[str, Any]) -> float | None:
    """The ROC AUC that the balanced model lost, if that is beyond chance and large enough to matter."""
    if clear_gain(scores["intervals"]["difference"]["roc_auc"], "roc_auc") >= 0:
        return None
    loss = round(float(scores["unbalanced"]["roc_auc"] - scores["balanced"]["roc_auc"]), 6)
    return loss if loss > NEGLIGIBLE_AUC else None
