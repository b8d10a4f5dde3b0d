"""Foresee the fidelity check's verdict on a plan, without drawing or reading the whole table again."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Positions, marked
from ..fidelity.distributions import Distribution, allowed_distance, column_distances
from ..fidelity.moments import Moments, by_class, measure
from ..fidelity.verdict import Verdict, judge
from ..settings import Check
from ..space.rows import Rows
from ..space.sample import sample_of, sample_size
from ..space.source import Source
from .grower import Grower

PILOT_CELLS = 2**19  # synthetic values per class that stand for all of them
PILOT_ROWS = 4096  # at the least
UNCHANGED = 0.02  # a class that only loses this share of its rows cannot lose its distribution


@dataclass(frozen=True)
class Pilot:
    """The first synthetic rows of a class, and the moments that all `count` of them will have."""

    rows: Rows
    count: int
    moments: Moments

    @staticmethod
    def of(grower: Grower, source: Source) -> "Pilot":
        rows = grower.pilot(max(PILOT_ROWS, PILOT_CELLS // max(len(source.scale.low), 1)))
        moments = Moments.of(rows, source.scale).repeated(grower.count / len(rows))
        return Pilot(rows.take(np.arange(min(len(rows), sample_size(source)))), grower.count, moments)


@dataclass(frozen=True)
class Forecast:
    """Judges `table`, less some of the rows in `candidates` and plus synthetic ones, against `real`.

    It uses the default tolerances, so that the user's own only ever change the verdict and not the rows.
    """

    real: Source
    table: Source
    candidates: Positions  # in ascending order

    @cached_property
    def _candidate_rows(self) -> Rows:
        return self.table.rows(self.candidates)

    def verdict(self, deleted: Positions, pilots: Mapping[int, Pilot] = {}) -> Verdict:
        table, moments = self.table, list(measure(self.table))
        for label, pilot in pilots.items():
            moments[label] += pilot.moments
        if len(deleted):
            rows = self._candidate_rows.take(np.searchsorted(self.candidates, deleted))
            lost = by_class(rows, table.labels[deleted], table)
            moments = [all_rows - part for all_rows, part in zip(moments, lost, strict=True)]
        before, sample = sample_of(self.real), sample_of(table)
        stays = ~marked(len(table.labels), deleted)[sample.positions]
        left = table.counts - np.bincount(table.labels[deleted], minlength=len(moments))
        distributions = {}
        for label, had in enumerate(self.real.counts):
            if label in pilots or abs(left[label] - had) > UNCHANGED * had:
                parts = [(sample.rows.take(np.flatnonzero(stays & (sample.labels == label))), left[label])]
                parts += [(pilots[label].rows, pilots[label].count)] if label in pilots else []
                weights = np.concatenate([np.full(len(rows), n / max(len(rows), 1)) for rows, n in parts])
                after = Rows.join([rows for rows, _ in parts])
                distances = column_distances(before.of_class(label), after, weights)
                distributions[label] = Distribution(distances, allowed_distance(had, Check()))
        return judge(measure(self.real), moments, Check(), distributions)
