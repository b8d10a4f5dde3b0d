"""Measure how like the real rows the synthetic ones are. These figures do not decide the verdict."""

from typing import Any

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, is_sparse, safe_divide
from ..neighbors.search import nearest, nearest_in
from ..preprocessing.dataset import EncodedDataset, sample_positions
from ..preprocessing.rows import Rows
from ..preprocessing.scaler import Scaler
from ..statistics.distances import column_distances

# Measure how well a model tells a class's synthetic rows from its real ones.

MIN_ROWS_FOR_DETECTION = 20  # of each kind
DETECTED_COLUMNS = 50  # those whose distributions differ most


def detection_auc(real: Rows, synthetic: Rows, scaler: Scaler) -> float | None:
    """The ROC AUC of gradient boosting: 0.5 if it cannot tell them apart, and 1 if it always can.

    The real rows are cut in two, and each synthetic row joins the half that its nearest real row is in. The
    model trains on one half and is scored on the other, so it gains nothing by memorising base rows. Returns
    None if there are too few rows.
    """
    if min(len(real), len(synthetic)) < MIN_ROWS_FOR_DETECTION or not real.shape[1] + real.codes.shape[1]:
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
    columns = np.sort(np.argsort(-column_distances(real, synthetic), stable=True)[:DETECTED_COLUMNS])
    features = _features(rows, columns, scaler)
    scores = []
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


FIGURES = ("detection_auc", "copies", "nearest_other_class", "correlation_drift")
SAMPLE = 2000  # rows of each kind, over all classes
MIN_SAMPLE_OF_A_CLASS = 50  # in one class's sample
DETECTED_ROWS = 1000  # real and synthetic rows of a class that the detector sees
DETECTED_CLASSES = 10  # only this many of the largest classes get a detection score
MAX_CORRELATED_COLUMNS = 200  # whose correlations are compared


def realism_by_class(
    real: EncodedDataset, others: EncodedDataset, synthetic: Mask, final: Mask
) -> list[dict[str, Any]]:
    """Return the `FIGURES` of each class, which are None if it has no synthetic rows.

    `synthetic` marks the rows of `others` that are new. `final` marks the balanced table's rows, among those
    of `real` followed by those of `others`.
    """
    both = real.extended(others)
    synthetic = np.append(np.zeros(len(real.labels), bool), synthetic)
    found = [dict.fromkeys(FIGURES) for _ in real.classes]
    growing = np.unique(both.labels[synthetic])
    if not len(growing):
        return found
    most = max(SAMPLE // len(growing), MIN_SAMPLE_OF_A_CLASS)
    among = np.isin(both.labels, growing)
    is_real = np.arange(len(among)) < len(real.labels)
    before, new, after = (
        sample_positions(np.where(among & mask, both.labels, -1), most)
        for mask in (is_real, synthetic, final)
    )
    wanted = np.unique(np.concatenate([before, new, after]))
    rows = both.rows(wanted)

    def of(positions: Positions, label: int, most: int = SAMPLE) -> Rows:
        own = positions[both.labels[positions] == label]
        return rows.take(np.searchsorted(wanted, own[:: -(-len(own) // most)]))

    copies, strays = nearest_real_rows(real, rows.take(np.searchsorted(wanted, new)), both.labels[new])
    for rank, label in enumerate(growing[np.argsort(-real.counts[growing], stable=True)]):
        own = both.labels[new] == label
        drift = correlation_drift(real, of(before, label), of(after, label))
        found[label] |= {
            "copies": round(float(copies[own].mean()), 6),
            "nearest_other_class": round(float(strays[own].mean()), 6),
            "correlation_drift": drift and round(drift, 6),
        }
        if rank < DETECTED_CLASSES:
            pair = of(before, label, DETECTED_ROWS), of(new, label, DETECTED_ROWS)
            found[label]["detection_auc"] = detection_auc(*pair, real.scaler)
    return found


def nearest_real_rows(real: EncodedDataset, synthetic: Rows, labels: Codes) -> tuple[Mask, Mask]:
    """Which synthetic rows are copies of a real row, and which lie nearest to one of another class."""
    found = nearest_in(real, real.scaler.points(synthetic), 1)
    return found.squared[:, 0] == 0, real.labels[found.index[:, 0]] != labels


def correlation_drift(real: EncodedDataset, before: Rows, after: Rows) -> float | None:
    """The mean absolute change in the correlations between number columns; None with fewer than two."""
    if before.shape[1] < 2 or is_sparse(before.values):
        return None
    first, second = (
        _correlations(real.scaler.scaled(rows.values)[:, :MAX_CORRELATED_COLUMNS]) for rows in (before, after)
    )
    return float(np.abs(first - second)[np.triu_indices(len(first), 1)].mean())


def _correlations(values: Floats) -> Floats:
    centred = np.nan_to_num(values - safe_divide(np.nansum(values, axis=0), (values == values).sum(axis=0)))
    norms = np.sqrt((centred**2).sum(axis=0))
    unit = safe_divide(centred, np.where(norms > 1e-12, norms, 0))
    return unit.T @ unit
