"""Measure how well a model tells a class's synthetic rows from its real ones."""

from typing import Any

import numpy as np

from .._utils.arrays import is_sparse
from ..neighbors.search import nearest
from ..preprocessing.rows import Rows
from ..preprocessing.scaler import Scaler
from ..statistics.distances import column_distances

FEWEST_ROWS = 20  # of each kind
MOST_COLUMNS = 50  # those whose distributions differ most


def detection_auc(real: Rows, synthetic: Rows, scaler: Scaler) -> float | None:
    """The ROC AUC of gradient boosting: 0.5 if it cannot tell them apart, and 1 if it always can.

    The real rows are cut in two, and each synthetic row joins the half that its nearest real row is in. The
    model trains on one half and is scored on the other, so it gains nothing by memorising base rows. Returns
    None if there are too few rows.
    """
    if min(len(real), len(synthetic)) < FEWEST_ROWS or not real.shape[1] + real.codes.shape[1]:
        return None
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score
    from threadpoolctl import threadpool_limits

    rows = Rows.join([real, synthetic])
    is_synthetic = np.arange(len(rows)) >= len(real)
    # A real row is its own nearest, or its earliest copy is, which keeps copies together too.
    closest = nearest(scaler.points(rows), scaler.points(real), 1).index[:, 0]
    half = np.random.default_rng(0).permutation(len(real))[closest] % 2 == 0
    if len(set(zip(half, is_synthetic, strict=True))) < 4:
        return None
    columns = np.sort(np.argsort(-column_distances(real, synthetic), stable=True)[:MOST_COLUMNS])
    features, scores = _features(rows, columns, scaler), []
    model = HistGradientBoostingClassifier(
        learning_rate=0.3, max_iter=25, max_leaf_nodes=12, min_samples_leaf=5, max_bins=63, random_state=0
    )
    with threadpool_limits(1, "openmp"):
        for train in (half, ~half):
            model.fit(features[train], is_synthetic[train])
            scores.append(roc_auc_score(is_synthetic[~train], model.decision_function(features[~train])))
    return round(float(np.mean(scores)), 3)


def _features(rows: Rows, columns: Any, scaler: Scaler) -> Any:
    """Scaled numbers, with -1 where they are missing, and category codes."""
    if is_sparse(rows.values):
        return rows.values[:, columns].toarray()  # type: ignore[attr-defined]
    return np.hstack([np.nan_to_num(scaler.scaled(rows.values), nan=-1), rows.codes])[:, columns]
