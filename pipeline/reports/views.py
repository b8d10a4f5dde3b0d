"""Sample the rows, and compute the data behind the page's charts."""

from typing import Any

import numpy as np

from .._utils.arrays import Codes, Mask, Positions, count_codes
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Rows
from ..preprocessing.transform import Transform
from ..statistics.distances import column_distances
from ..steps.check_external import ExternalCheck
from ..steps.run import Run
from .histograms import chance_distance, column_chart
from .projection import project

View = dict[str, Any]

CLASSES = 8
COLUMNS = 12
ROWS = (50, 2000)  # the least and the most that a group's sample may be cut to
CELLS = 3_000_000  # over all samples
POINTS = (300, 800)  # of each group on a map: with many maps, and with one


def views_of(checked: Run | ExternalCheck) -> View:
    """Charts and maps of the classes that changed most, or else a map of the smallest class."""
    if isinstance(checked, ExternalCheck):
        transform, real = checked.fidelity.transform, checked.original
        dataset = real.extended(checked.balanced)
        kept = dataset.labels >= 0
        moved = np.array(checked.fidelity.verdict.shifts) > 1e-9
        changes = np.abs(checked.balanced.counts - real.counts) + moved
    else:
        transform, real, kept = checked.transform, checked.dataset, checked.kept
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
        random, real = np.random.default_rng(0), np.arange(len(kept)) < real_rows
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
    rank, found = apart + clear, []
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
