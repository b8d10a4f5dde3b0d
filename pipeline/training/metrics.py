"""Scores on real rows. Two classes are scored for the positive one, and more by macro averages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Codes, Floats
from ..errors import SettingsError
from ..sampling.counts import find_class

Scores = dict[str, float | None]

NAMES = (
    "accuracy",
    "precision",
    "recall",
    "specificity",
    "f_measure",
    "g_mean",
    "roc_auc",
    "average_precision",
)


def positive_class(name: object, classes: Sequence[Any], counts: Any) -> int:
    """The class that `name` gives, or else the rarest, the last of equals."""
    if name is None:
        return len(classes) - 1 - int(np.argmin(counts[::-1]))
    if len(classes) > 2:
        raise SettingsError(
            f"positive picks one of two classes, but there are {len(classes)}. Leave it null."
        )
    return find_class(name, classes, "positive")


def confusion(labels: Codes, decisions: Codes, size: int, weights: Floats | None = None) -> Any:
    """Actual classes down, predicted ones across."""
    return np.bincount(labels * size + decisions, weights, size * size).reshape(size, size)


def of_confusion(table: Floats, positive: int) -> Scores:
    """A score that the rows cannot give, such as the recall of a class that they lack, is None."""
    hits, actual, called, total = np.diag(table), table.sum(axis=1), table.sum(axis=0), table.sum()
    present, binary = np.flatnonzero(actual), len(table) == 2
    scored = present[present == positive] if binary else present
    rest = table.sum(axis=1) @ (1 - np.eye(len(table)))
    opposed = [c for c in ([positive] if binary else present) if rest[c] > 0]
    recalls = hits[present] / actual[present]
    return {
        "accuracy": float(hits.sum() / total) if total else None,
        "precision": _mean([hits[c] / called[c] if called[c] else 0.0 for c in scored]),
        "recall": _mean([hits[c] / actual[c] for c in scored]),
        "specificity": _mean([1 - (called[c] - hits[c]) / rest[c] for c in opposed]),
        "f_measure": _mean([2 * hits[c] / (actual[c] + called[c]) for c in scored]),
        "g_mean": float(np.prod(recalls ** (1 / len(recalls)))) if len(present) > 1 else None,
    }


def ranked_classes(labels: Codes, weights: Floats, size: int, positive: int) -> list[int]:
    """The classes that get a curve against the rest."""
    present = np.flatnonzero(np.bincount(labels, weights, size)).tolist()
    return [] if len(present) < 2 else [positive] if size == 2 else present


def score(labels: Codes, decisions: Codes, ranks: Floats, weights: Floats, positive: int) -> Scores:
    """`ranks` has a column for each class, higher where the class is likelier."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    size = ranks.shape[1]
    scores = of_confusion(confusion(labels, decisions, size, weights), positive)
    ranked = ranked_classes(labels, weights, size, positive)
    for name, area in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        scores[name] = _mean([area(labels == c, ranks[:, c], sample_weight=weights) for c in ranked])
    return scores


def brier(labels: Codes, probabilities: Floats, weights: Floats) -> float | None:
    """The squared error of the positive class's probability, or its sum over more than two classes."""
    if not weights.sum():
        return None
    size = probabilities.shape[1]
    errors = ((probabilities - np.eye(size)[labels]) ** 2).sum(axis=1)
    return float(np.average(errors, weights=weights)) / (2 if size == 2 else 1)


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None
