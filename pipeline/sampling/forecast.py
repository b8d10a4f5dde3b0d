"""Predict the fidelity check's verdict on a plan, without drawing all its rows or rereading the table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import Positions, mask_of
from ..checks.distributions import Distribution, allowed_distance
from ..checks.verdict import Verdict, evaluate_fidelity
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Rows
from ..preprocessing.sample import sample_of, sample_size
from ..settings import CheckSettings
from ..statistics.distances import column_distances
from ..statistics.moments import Moments, class_moments, moments_by_class
from .class_sampler import ClassSampler

PILOT_CELLS = 2**19  # synthetic values per class that stand for all of them
PILOT_ROWS = 4096  # at the least
UNCHANGED = 0.02  # losing this share of its rows cannot make a class's distribution fail


@dataclass(frozen=True)
class Pilot:
    """Some of a class's synthetic rows, and the moments expected of all `count` of them."""

    rows: Rows
    count: int
    moments: Moments

    @staticmethod
    def of(sampler: ClassSampler, dataset: EncodedDataset) -> "Pilot":
        """Draw a sampler's first rows, and scale their moments up to its count."""
        rows = sampler.pilot(max(PILOT_ROWS, PILOT_CELLS // max(len(dataset.scaler.low), 1)))
        moments = Moments.of(rows, dataset.scaler).repeated(sampler.count / len(rows))
        return Pilot(rows.take(np.arange(min(len(rows), sample_size(dataset)))), sampler.count, moments)


@dataclass(frozen=True)
class Forecast:
    """Compares `table` with `real`, after deleting some of the `candidates` and adding synthetic rows.

    It uses the default tolerances, so that a user's own change only the verdict and never the rows.
    """

    real: EncodedDataset
    table: EncodedDataset
    candidates: Positions  # in ascending order

    @cached_property
    def _candidate_rows(self) -> Rows:
        return self.table.rows(self.candidates)

    def verdict(self, deleted: Positions, pilots: Mapping[int, Pilot] = {}) -> Verdict:
        """Predict the verdict if these rows are deleted, and the classes grow as their `pilots` show."""
        table, moments = self.table, list(class_moments(self.table))
        for label, pilot in pilots.items():
            moments[label] += pilot.moments
        if len(deleted):
            rows = self._candidate_rows.take(np.searchsorted(self.candidates, deleted))
            lost = moments_by_class(rows, table.labels[deleted], table)
            moments = [all_rows - part for all_rows, part in zip(moments, lost, strict=True)]
        before, sample = sample_of(self.real), sample_of(table)
        stays = ~mask_of(len(table.labels), deleted)[sample.positions]
        left = table.counts - np.bincount(table.labels[deleted], minlength=len(moments))
        distributions = {}
        for label, had in enumerate(self.real.counts):
            if label in pilots or abs(left[label] - had) > UNCHANGED * had:
                parts = [(sample.rows.take(np.flatnonzero(stays & (sample.labels == label))), left[label])]
                parts += [(pilots[label].rows, pilots[label].count)] if label in pilots else []
                weights = np.concatenate([np.full(len(rows), n / max(len(rows), 1)) for rows, n in parts])
                after = Rows.join([rows for rows, _ in parts])
                distances = column_distances(before.of_class(label), after, weights)
                distributions[label] = Distribution(distances, allowed_distance(had, CheckSettings()))
        return evaluate_fidelity(class_moments(self.real), moments, CheckSettings(), distributions)
