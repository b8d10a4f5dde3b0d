"""How like the real rows the synthetic ones are, in figures that do not decide the verdict."""

from typing import Any

import numpy as np

from ..arrays import Mask, Positions
from ..fidelity import details
from ..fidelity.detection import detection_auc
from ..space.rows import Rows
from ..space.sample import sample_positions
from ..space.source import Source

FIGURES = ("detection_auc", "copies", "nearest_other_class", "correlation_drift")
SAMPLE = 2000  # rows of each kind, over all classes
FEWEST = 50  # in one class's sample
DETECTED_ROWS, DETECTED_CLASSES = (
    1000,
    10,
)  # the detector's limits: rows of each kind, and the largest classes


def likeness(real: Source, both: Source, synthetic: Mask, final: Mask) -> list[dict[str, Any]]:
    """`FIGURES` for each class, None where it has no synthetic rows.

    `both` has the real rows and then others; the masks mark the synthetic rows and the balanced table's.
    """
    found = [dict.fromkeys(FIGURES) for _ in real.classes]
    growing = np.unique(both.labels[synthetic])
    if not len(growing):
        return found
    most, among = max(SAMPLE // len(growing), FEWEST), np.isin(both.labels, growing)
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

    copies, strays = details.neighbourhood(real, rows.take(np.searchsorted(wanted, new)), both.labels[new])
    for rank, label in enumerate(growing[np.argsort(-real.counts[growing], stable=True)]):
        own = both.labels[new] == label
        drift = details.correlation_drift(real, of(before, label), of(after, label))
        found[label] |= {
            "copies": round(float(copies[own].mean()), 6),
            "nearest_other_class": round(float(strays[own].mean()), 6),
            "correlation_drift": drift and round(drift, 6),
        }
        if rank < DETECTED_CLASSES:
            pair = of(before, label, DETECTED_ROWS), of(new, label, DETECTED_ROWS)
            found[label]["detection_auc"] = detection_auc(*pair, real.scale)
    return found
