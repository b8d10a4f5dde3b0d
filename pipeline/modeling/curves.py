"""ROC and precision-recall curves as small tables. With more than two classes, they are averaged."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from .._utils.arrays import Codes, Floats
from .metrics import ranked_classes

POINTS = 201


def curves(
    model: str, labels: Codes, probabilities: Floats, weights: Floats, positive: int
) -> dict[str, pd.DataFrame]:
    """Return both curves of one model, each with at most POINTS points."""
    ranked = ranked_classes(labels, weights, probabilities.shape[1], positive)
    rocs, precisions = [], []
    for label in ranked:
        given = labels == label, probabilities[:, label]
        rocs.append(roc_curve(*given, sample_weight=weights)[:2])
        precision, recall, _ = precision_recall_curve(*given, sample_weight=weights)
        precisions.append((recall[::-1], precision[::-1]))
    return {
        "roc": _table(model, rocs, ["false_positive_rate", "true_positive_rate"]),
        "precision_recall": _table(model, precisions, ["recall", "precision"]),
    }


def _table(model: str, lines: list[tuple[Floats, Floats]], names: list[str]) -> pd.DataFrame:
    if len(lines) == 1:
        line = np.column_stack(lines[0])
        # Even steps along the curve keep its steep parts.
        along = np.append(0, np.abs(np.diff(line, axis=0)).sum(axis=1).cumsum())
        steps = np.searchsorted(along, np.linspace(0, along[-1], POINTS))
        line = line if len(line) <= POINTS else line[np.unique(steps)]
    elif lines:
        grid = np.linspace(0, 1, POINTS)
        line = np.column_stack([grid, np.mean([np.interp(grid, *one) for one in lines], axis=0)])
    else:
        line = np.empty((0, 2))
    return pd.DataFrame(line.round(6), columns=names).assign(model=model)[["model", *names]]
