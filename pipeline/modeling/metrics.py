"""Score predictions of real rows: for the positive class if there are two, and otherwise by macro
averages.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import metrics

from .._utils.arrays import Codes, Floats
from ..errors import SettingsError
from ..sampling.counts import find_class

Scores = dict[str, float | None]


def positive_class(name: object, classes: Sequence[Any], counts: Any) -> int:
    """The number of the class that `name` gives, or else of the rarest class. A tie goes to the last."""
    if name is None:
        return len(classes) - 1 - int(np.argmin(counts[::-1]))
    if len(classes) > 2:
        raise SettingsError(
            f"positive picks one of two classes, but there are {len(classes)}. Leave it null."
        )
    return find_class(name, classes, "positive")


def score_decisions(labels: Codes, decisions: Codes, weights: Floats, size: int, positive: int) -> Scores:
    """Score decisions among `size` classes. A score that the rows cannot give is None."""
    present = np.flatnonzero(np.bincount(labels, weights, size))
    if not len(present):
        return dict.fromkeys(("accuracy", "precision", "recall", "specificity", "f_measure", "g_mean"))
    options = {"labels": np.arange(size), "sample_weight": weights}
    precision, recall, f_measure, support = metrics.precision_recall_fscore_support(
        labels, decisions, zero_division=0, **options
    )
    true_negatives, false_positives = metrics.multilabel_confusion_matrix(labels, decisions, **options)[
        :, 0
    ].T
    scored = present[present == positive] if size == 2 else present
    opposed = [c for c in ([positive] if size == 2 else present) if (present != c).any()]
    return {
        "accuracy": float(np.average(recall, weights=support)),
        "precision": _mean(precision[scored]),
        "recall": _mean(recall[scored]),
        "specificity": _mean(true_negatives[opposed] / (true_negatives + false_positives)[opposed]),
        "f_measure": _mean(f_measure[scored]),
        "g_mean": float(np.prod(recall[present] ** (1 / len(present)))) if len(present) > 1 else None,
    }


def ranked_classes(labels: Codes, weights: Floats, size: int, positive: int) -> list[int]:
    """The classes that get a one-against-the-rest curve."""
    present = np.flatnonzero(np.bincount(labels, weights, size)).tolist()
    return [] if len(present) < 2 else [positive] if size == 2 else present


def score(labels: Codes, decisions: Codes, ranks: Floats, weights: Floats, positive: int) -> Scores:
    """Score decisions and rankings.

    `ranks` has a column for each class, higher where that class is likelier.
    """

    size = ranks.shape[1]
    scores = score_decisions(labels, decisions, weights, size, positive)
    ranked = ranked_classes(labels, weights, size, positive)
    for name, area in (
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ):
        scores[name] = _mean([area(labels == c, ranks[:, c], sample_weight=weights) for c in ranked])
    return scores


def brier(labels: Codes, probabilities: Floats, weights: Floats) -> float | None:
    """The Brier score, or None without rows. With more than two classes, it sums over the classes."""
    if not weights.sum():
        return None
    classes = np.arange(probabilities.shape[1])
    return float(metrics.brier_score_loss(labels, probabilities, sample_weight=weights, labels=classes))


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None
