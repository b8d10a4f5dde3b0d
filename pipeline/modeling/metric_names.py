"""The scores that Steelyard reports: their names in output files, and in text for people."""

from typing import NamedTuple


class MetricName(NamedTuple):
    """How a score is shown to people."""

    label: str
    direction: int = 1  # 1 if higher is better, -1 if lower is, and 0 if neither


METRICS = {
    "cost": MetricName("cost per row", -1),
    "scorer": MetricName("score"),
    "recall_at_precision": MetricName("recall at the precision"),
    "precision_at_top": MetricName("precision in the top share"),
    "recall": MetricName("recall"),
    "precision": MetricName("precision"),
    "specificity": MetricName("specificity"),
    "f_measure": MetricName("F-measure"),
    "g_mean": MetricName("G-mean"),
    "roc_auc": MetricName("ROC AUC"),
    "average_precision": MetricName("average precision"),
    "accuracy": MetricName("accuracy"),
    "brier": MetricName("Brier score (lower is better)", -1),
    "threshold": MetricName("decision threshold", 0),
}
