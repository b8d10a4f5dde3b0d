"""Draw the classes that come near a tolerance again, until the forecast of the check passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils import progress
from .._utils.arrays import Floats, Mask, Positions, mask_of
from ..checks.distributions import Distribution, allowed_distance
from ..checks.verdict import Verdict, evaluate_fidelity
from ..preprocessing.dataset import EncodedDataset, sample_of, sample_size
from ..preprocessing.rows import Rows
from ..settings import CheckSettings
from ..statistics.distances import column_distances
from ..statistics.moments import Moments, class_moments, moments_by_class
from .attempts import RETRIES, SamplerBuilder
from .class_sampler import ClassSampler
from .minority import POOL_ROWS

# Predict the fidelity check's verdict on a plan, without drawing all its rows or rereading the table.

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
        table = self.table
        moments = list(class_moments(self.table))
        for label, pilot in pilots.items():
            moments[label] += pilot.moments
        if len(deleted):
            rows = self._candidate_rows.take(np.searchsorted(self.candidates, deleted))
            lost = moments_by_class(rows, table.labels[deleted], table)
            moments = [all_rows - part for all_rows, part in zip(moments, lost, strict=True)]
        before = sample_of(self.real)
        sample = sample_of(table)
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


MARGIN = 0.9  # share of a default tolerance that a plan may use
MOST_DRAWN = 20_000  # synthetic rows over all attempts: on a small table chance alone can fail the check
MOST_ATTEMPTS = 100
HELD_CELLS = 2**17  # of the classes whose builders are kept after their first attempt


class Draws:
    """The best sampler so far of each class that grows, and the notes on it."""

    def __init__(self, build: Callable[[int], SamplerBuilder], labels: Sequence[int]) -> None:
        """Make each class's first attempt. `build(label)` prepares a class, alike every time."""
        self.samplers: dict[int, ClassSampler] = {}
        self.notes: dict[int, list[str]] = {}
        self.attempts = 0  # of the class that took most
        self._build = build
        self._builders = dict[int, SamplerBuilder]()
        for label in progress.track(iter(labels), len(labels), "Planning"):
            # A builder takes many times the memory of its class's rows, and most are not needed again.
            held = (one.minority for one in self._builders.values())
            if sum((len(one) + POOL_ROWS) * one.dataset.width for one in held) > HELD_CELLS:
                self._builders.clear()
            self._keep(self._attempt(label, 0))

    def improve(self, forecast: Forecast, deleted: Positions) -> float:
        """Keep each further attempt that lowers its class's penalty. Return the share of a tolerance used."""
        synthetic = sum(sampler.count for sampler in self.samplers.values())
        most = int(np.clip(MOST_DRAWN // synthetic, len(RETRIES), MOST_ATTEMPTS))
        attempts = np.full(len(forecast.real.classes), most)
        attempts[list(self.samplers)] = 0
        pilots = {label: Pilot.of(sampler, forecast.real) for label, sampler in self.samplers.items()}
        verdict = forecast.verdict(deleted, pilots)
        rounds = iter(lambda: classes_to_change(verdict, attempts < most, MARGIN), [])  # until there are none
        for classes in progress.track(rounds, most, "Drawing again"):
            attempts[classes] += 1
            again = {label: self._attempt(label, int(attempts[label])) for label in classes}
            tried = pilots | {label: Pilot.of(sampler, forecast.real) for label, sampler in again.items()}
            new = forecast.verdict(deleted, tried)
            # The gain must exceed the rounding differences between the engines.
            lowered = _penalties(new) < _penalties(verdict) - 1e-6
            better = [label for label in classes if lowered[label]]
            for label in better:
                self._keep(again[label])
                pilots[label] = tried[label]
            if better:
                verdict = new if better == classes else forecast.verdict(deleted, pilots)
        return verdict.used

    def _attempt(self, label: int, number: int) -> ClassSampler:
        if label not in self._builders:
            self._builders[label] = self._build(label)
        self.attempts = max(self.attempts, number + 1)
        return self._builders[label].sampler(number)

    def _keep(self, sampler: ClassSampler) -> None:
        self.samplers[sampler.label] = sampler
        self.notes[sampler.label] = self._builders[sampler.label].notes(sampler.attempt)


def _penalties(verdict: Verdict) -> Floats:
    """Score how much of their tolerances each class's measurements use. Failed ones count most."""
    used = verdict.shares_used.repeat(2)
    owners = verdict.owners.ravel() + 1
    graded = used**2 + 10 * (used - MARGIN).clip(0)
    failed = np.bincount(owners, used > 1) > 0
    return np.asarray(np.bincount(owners, graded) + 100 * failed)[1:]


def classes_to_change(verdict: Verdict, changeable: Mask, margin: float) -> list[int]:
    """For each measurement that uses over `margin` of its tolerance, the changeable class that moved most."""
    owners = verdict.owners[verdict.shares_used > margin]
    moved = np.append(np.where(changeable, verdict.shifts, -1), -1)[owners]
    chosen = np.where(moved[:, 1] > moved[:, 0], owners[:, 1], owners[:, 0])
    return list(map(int, np.unique(chosen[moved.max(axis=1) >= 0])))
