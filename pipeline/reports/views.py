"""The data behind the page's pictures, from seeded samples of the rows."""

from typing import Any

import numpy as np

from ..arrays import Codes, Mask, Positions, tally
from ..fidelity.distributions import column_distances
from ..space.rows import Rows
from ..space.source import Source
from ..space.transform import Transform
from ..steps.check_other import Comparison
from ..steps.run import Outcome
from .distributions import chance, drawn
from .projection import projected

View = dict[str, Any]

CLASSES = 8
COLUMNS = 12
ROWS = (50, 2000)  # the least and the most that a group's sample may be cut to
CELLS = 3_000_000  # over all samples
POINTS = (300, 800)  # of each group on a map: with many maps, and with one


def views_of(judged: Outcome | Comparison) -> View:
    """Column pictures and maps of the classes that changed most, or a map of the smallest if none did."""
    if isinstance(judged, Comparison):
        transform, real = judged.transform, judged.original
        source = real.extended(judged.balanced.blocks, judged.balanced.labels)
        kept = source.labels >= 0
        moved = np.array(judged.fidelity.verdict.shifts) > 1e-9
        changes = np.abs(judged.balanced.counts - real.counts) + moved
    else:
        training, source, kept = judged.balanced.training, judged.balanced.grown, judged.balanced.kept
        transform, real = training.transform, training.source
        touched = ~kept
        touched[len(real.labels) :] = True
        changes = tally(source.labels[touched], len(real.classes))
    changed = int(np.count_nonzero(changes))
    labels = np.lexsort((real.counts, -changes / np.maximum(real.counts, 1)))[: min(changed, CLASSES) or 1]
    width = len(transform.numbers) + len(transform.categories)
    most = int(np.clip(CELLS // (3 * len(labels) * max(width, 1)), *ROWS))
    samples = _Samples(source, len(real.labels), kept, labels, most)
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
    """Up to `most` rows of each group, in random order, all fetched in one pass."""

    def __init__(self, source: Source, real_rows: int, kept: Mask, labels: Positions, most: int) -> None:
        random, real = np.random.default_rng(0), np.arange(len(kept)) < real_rows
        self.names = {label: source.classes[label] for label in labels}
        self.totals: dict[int, dict[str, int]] = {label: {} for label in labels}
        self._picked: dict[tuple[int, str], Positions] = {}
        for label in labels:
            for group, among in _groups(source.labels, real, kept, label).items():
                rows = np.flatnonzero(among)
                self.totals[label][group] = len(rows)
                self._picked[label, group] = random.choice(rows, min(most, len(rows)), replace=False)
        self._positions = np.unique(np.concatenate(list(self._picked.values())))
        self._rows = source.rows(self._positions)

    def rows(self, label: int, group: str, most: int | None = None) -> Rows:
        return self._rows.take(np.searchsorted(self._positions, self._picked[label, group][:most]))


def _columns(samples: _Samples, transform: Transform) -> list[View]:
    """The columns whose new rows differ most from the real ones, each in the class where it differs most.

    Differences that sampling could explain come after all others.
    """
    labels = [label for label, totals in samples.totals.items() if totals["new"]]
    if not labels:
        return []
    pairs = [(samples.rows(label, "real"), samples.rows(label, "new")) for label in labels]
    totals = [(samples.totals[label]["real"], samples.totals[label]["new"]) for label in labels]
    apart = np.array([column_distances(*pair) for pair in pairs]).round(4)
    clear = apart > np.array([[chance(*pair, *total)] for pair, total in zip(pairs, totals, strict=True)])
    rank, found = apart + clear, []
    for column in np.argsort(-rank.max(axis=0), kind="stable")[:COLUMNS]:
        worst = rank[:, column].argmax()
        found.append(
            {
                "class": samples.names[labels[worst]],
                "distance": float(apart[worst, column]),
                "beyond_chance": bool(clear[worst, column]),
                **drawn(*pairs[worst], column, transform),
            }
        )
    return found


def _map(samples: _Samples, label: int, transform: Transform, most: int) -> View:
    totals = samples.totals[label]
    crosses = ("deleted", "discarded")
    groups = {name: samples.rows(label, name, most // 8 if name in crosses else most) for name in totals}
    return {"class": samples.names[label], "rows": totals, **projected(groups, transform)}
