"""Draw the classes that come near a tolerance again, until the forecast of the check passes."""

from collections.abc import Callable, Sequence

import numpy as np

from .._utils import progress
from .._utils.arrays import Floats, Mask, Positions
from ..checks.verdict import Verdict
from .attempts import RETRIES, SamplerBuilder
from .class_sampler import ClassSampler
from .forecast import Forecast, Pilot
from .minority import POOL_ROWS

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
        self._build, self._builders = build, dict[int, SamplerBuilder]()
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
    used, owners = verdict.shares_used.repeat(2), verdict.owners.ravel() + 1
    graded, failed = used**2 + 10 * (used - MARGIN).clip(0), np.bincount(owners, used > 1) > 0
    return np.asarray(np.bincount(owners, graded) + 100 * failed)[1:]


def classes_to_change(verdict: Verdict, changeable: Mask, margin: float) -> list[int]:
    """For each measurement that uses over `margin` of its tolerance, the changeable class that moved most."""
    owners = verdict.owners[verdict.shares_used > margin]
    moved = np.append(np.where(changeable, verdict.shifts, -1), -1)[owners]
    chosen = np.where(moved[:, 1] > moved[:, 0], owners[:, 1], owners[:, 0])
    return list(map(int, np.unique(chosen[moved.max(axis=1) >= 0])))
