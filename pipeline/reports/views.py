"""Sample the rows, and compute the data behind the page's charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, count_codes, safe_divide
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Rows, commonest_one_hot
from ..preprocessing.transform import Transform
from ..statistics.distances import column_distances
from ..steps.check import ExternalCheck
from ..steps.run import Run
from .histograms import central_range, chance_distance, column_chart

# Project rows onto a plane that sets one class apart from the others.

GRID = 1000  # coordinates are whole numbers from 0 to this
FEATURES = 60  # those that differ most between the class and the others
LEVELS = 12  # of each category column: the commonest
NOTHING = 1e-9  # a spread this small is floating-point error


def project(groups: Mapping[str, Rows], transform: Transform) -> dict[str, Any]:
    """Place each group's rows on axes that are fitted to the groups `real` and `others`, with equal weight.

    A table of one or two number columns is drawn on those columns, and `axes` then names them with their
    ranges.
    """
    rows = Rows.join(list(groups.values()))
    scaler = transform.scaler
    group = np.repeat(list(groups), [len(part) for part in groups.values()])
    numbers = scaler.points(rows).numbers
    if own_axes := len(transform.numbers) <= 2 and not transform.categories:
        plane = numbers
    else:
        own = group == "real"
        others = group == "others"
        weights = (own / own.sum() + safe_divide(1.0 * others, others.sum())) / 2
        # Indicators are not standardized, or a rare category would throw its rows to the edge.
        indicators = [commonest_one_hot(codes[:, None] + 1, LEVELS, own | others) for codes in rows.codes.T]
        features = np.hstack([_standardized(numbers, weights), *indicators])
        plane = _plane(features - weights @ features, weights, own)
    if plane.shape[1] == 1:
        plane = np.column_stack([plane, np.random.default_rng(0).random(len(plane))])
    low, high = np.array([central_range(*(axis[group == name] for name in groups)) for axis in plane.T]).T
    placed = np.where(high - low > NOTHING, safe_divide(plane - low, high - low), 0.5)
    points = np.rint(GRID * placed.clip(0, 1)).astype(int)
    axes = [
        {"column": str(item.name), "low": float(origin + a * span), "high": float(origin + b * span)}
        for item, origin, span, a, b in zip(
            transform.numbers, scaler.origin(numbers), scaler.span, low, high, strict=False
        )
        if own_axes
    ]
    return {"axes": axes, "points": {name: points[group == name].tolist() for name in groups}}


def _standardized(numbers: Floats, weights: Floats) -> Floats:
    centred = numbers - weights @ numbers
    spread = np.sqrt(weights @ centred**2)
    return safe_divide(centred, np.where(spread > NOTHING, spread, 0))


def _plane(centred: Floats, weights: Floats, own: Mask) -> Floats:
    """Project onto a shrunk Fisher's discriminant, and the first principal component of the rest."""
    step = (weights * own) @ centred
    best = np.argsort(-np.abs(step).round(9), kind="stable")[:FEATURES]
    values = centred[:, best]
    step = step[best]
    covariance = values.T @ (values * weights[:, None])
    shrinkage = 0.05 + len(best) / np.count_nonzero(weights)
    across = values @ np.linalg.solve(covariance + shrinkage * np.eye(len(best)), step)
    left = values - np.outer(across, safe_divide((weights * across) @ values, weights @ across**2))
    main = np.linalg.eigh(left.T @ (left * weights[:, None]))[1][:, -1]
    return np.column_stack([across, left @ main * np.sign(main[np.abs(main).round(9).argmax()])])


View = dict[str, Any]

CLASSES = 8
COLUMNS = 12
ROWS = (50, 2000)  # the least and the most that a group's sample may be cut to
CELLS = 3_000_000  # over all samples
POINTS = (300, 800)  # of each group on a map: with many maps, and with one


def views_of(checked: Run | ExternalCheck) -> View:
    """Charts and maps of the classes that changed most, or else a map of the smallest class."""
    if isinstance(checked, ExternalCheck):
        transform = checked.fidelity.transform
        real = checked.original
        dataset = real.extended(checked.balanced)
        kept = dataset.labels >= 0
        moved = np.array(checked.fidelity.verdict.shifts) > 1e-9
        changes = np.abs(checked.balanced.counts - real.counts) + moved
    else:
        transform = checked.transform
        real = checked.dataset
        kept = checked.kept
        dataset = real.extended(checked.synthetic)
        touched = ~kept
        touched[len(real.labels) :] = True
        changes = count_codes(dataset.labels[touched], len(real.classes))
    changed = int(np.count_nonzero(changes))
    labels = np.lexsort((real.counts, -changes / np.maximum(real.counts, 1)))[: min(changed, CLASSES) or 1]
    width = len(transform.numbers) + len(transform.categories)
    most = int(np.clip(CELLS // (3 * len(labels) * max(width, 1)), *ROWS))
    samples = _Samples(dataset, len(real.labels), kept, labels, most)
    points = min(POINTS[1], max(POINTS[0], 2 * POINTS[1] // len(labels)))
    return {
        "changed_classes": changed,
        "most_rows": most,
        "compared_columns": width,
        "columns": _columns(samples, transform),
        "maps": [_map(samples, label, transform, points) for label in labels] if width else [],
    }


def _groups(labels: Codes, real: Mask, kept: Mask, label: int) -> dict[str, Mask]:
    own = labels == label
    return {
        "others": real & ~own & (labels >= 0),
        "real": real & own,
        "deleted": real & own & ~kept,
        "new": ~real & own & kept,
        "discarded": ~real & own & ~kept,
    }


class _Samples:
    """Up to `most` rows of each group of each class, in random order, read in one pass over the table."""

    def __init__(
        self, dataset: EncodedDataset, real_rows: int, kept: Mask, labels: Positions, most: int
    ) -> None:
        random = np.random.default_rng(0)
        real = np.arange(len(kept)) < real_rows
        self.names = {label: dataset.classes[label] for label in labels}
        self.totals: dict[int, dict[str, int]] = {label: {} for label in labels}
        self._picked: dict[tuple[int, str], Positions] = {}
        for label in labels:
            for group, among in _groups(dataset.labels, real, kept, label).items():
                rows = np.flatnonzero(among)
                self.totals[label][group] = len(rows)
                self._picked[label, group] = random.choice(rows, min(most, len(rows)), replace=False)
        self._positions = np.unique(np.concatenate(list(self._picked.values())))
        self._rows = dataset.rows(self._positions)

    def rows(self, label: int, group: str, most: int | None = None) -> Rows:
        return self._rows.take(np.searchsorted(self._positions, self._picked[label, group][:most]))


def _columns(samples: _Samples, transform: Transform) -> list[View]:
    """Chart the columns whose synthetic rows differ most from the real ones, each in its worst class.

    Differences that sampling could explain come after all others.
    """
    labels = [label for label, totals in samples.totals.items() if totals["new"]]
    if not labels:
        return []
    pairs = [(samples.rows(label, "real"), samples.rows(label, "new")) for label in labels]
    totals = [(samples.totals[label]["real"], samples.totals[label]["new"]) for label in labels]
    apart = np.array([column_distances(*pair) for pair in pairs]).round(4)
    clear = apart > np.array(
        [[chance_distance(*pair, *total)] for pair, total in zip(pairs, totals, strict=True)]
    )
    rank = apart + clear
    found = []
    for column in np.argsort(-rank.max(axis=0), kind="stable")[:COLUMNS]:
        worst = rank[:, column].argmax()
        item = {"class": samples.names[labels[worst]], "distance": float(apart[worst, column])}
        item["beyond_chance"] = bool(clear[worst, column])
        found.append(item | column_chart(*pairs[worst], column, transform))
    return found


def _map(samples: _Samples, label: int, transform: Transform, most: int) -> View:
    totals = samples.totals[label]
    crosses = ("deleted", "discarded")
    groups = {name: samples.rows(label, name, most // 8 if name in crosses else most) for name in totals}
    return {"class": samples.names[label], "rows": totals, **project(groups, transform)}
