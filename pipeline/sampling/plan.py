"""Decide which rows to delete and which to draw, so that the result passes the fidelity check if it can."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from .._utils import progress
from .._utils.arrays import Floats, Mask, Positions
from .._utils.random import keyed_generator
from ..checks.verdict import Verdict
from ..preprocessing.dataset import EncodedDataset
from ..settings import CleanSettings, OversampleSettings, Settings
from ..statistics.rules.learning import learn_rules
from .attempts import LAST_ATTEMPT, Constraints, SamplerBuilder
from .class_sampler import RowValidators
from .cleaning import find_overlap, first_of_each_class
from .counts import rows_to_add
from .forecast import Forecast, Pilot
from .minority import POOL_ROWS, Minority
from .synthesis import SyntheticRows
from .undersampling import undersample

MARGIN = 0.9  # share of a default tolerance that a plan may use
DELETION_MARGIN = 0.7  # share that deletions alone may use, if synthetic rows are still to come
HALVINGS = 4  # of a class's deletions, before it has none
MOST_DRAWN = 20_000  # synthetic rows over all attempts: on a small table chance alone can fail the check
MOST_ATTEMPTS = 100
HELD_CELLS = 2**17  # of the classes whose builders are kept


def _none() -> Positions:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Deletions:
    """The rows to delete.

    Positions past the table's end are synthetic rows, deleted under `overlap: after`.
    """

    undersampled: Positions = field(default_factory=_none)  # dropped by undersampling
    overlap: Positions = field(default_factory=_none)  # in the rule's order
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> Positions:
        """All deleted rows, whatever the reason."""
        return np.concatenate([self.undersampled, self.overlap])


@dataclass(frozen=True)
class BalancingPlan:
    """The final deletions, the synthetic rows still to be drawn, and notes for the user."""

    deletions: Deletions
    synthetic_rows: SyntheticRows
    notes: tuple[str, ...]


def propose_deletions(dataset: EncodedDataset, clean: CleanSettings, seed: int) -> Deletions:
    """Undersample, and find the overlap if it is to be deleted before oversampling."""
    undersampled = undersample(dataset, clean, seed)
    if clean.overlap != "before":
        return Deletions(undersampled)
    overlap, notes = find_overlap(dataset.without(undersampled), clean, seed)
    return Deletions(undersampled, overlap, tuple(notes))


def plan_balancing(
    dataset: EncodedDataset,
    deletions: Deletions,
    settings: Settings,
    validators: RowValidators | None,
    fractional: Mask,
) -> BalancingPlan:
    """Decide which of the proposed deletions stand, and how the synthetic rows are drawn.

    `fractional` marks the number columns that may get fractions even if all their real values are whole.
    """
    clean, oversample, undersampled = (
        settings.clean,
        settings.oversample,
        dataset.without(deletions.undersampled),
    )
    planner = _Planner(dataset, undersampled, oversample, settings.seed, validators, fractional)
    plan = planner.plan(deletions)
    if clean.overlap != "after":
        return plan
    new = plan.synthetic_rows
    table = undersampled.extended(replace(dataset, blocks=new.encoded(), labels=new.labels))
    ranked, capped = find_overlap(table, clean, settings.seed)
    deletions = Deletions(deletions.undersampled, ranked, tuple(capped))
    if oversample.restore:
        deletions = _halve_until_passing(deletions, Forecast(dataset, table, np.sort(ranked)), MARGIN)
    last = ["Overlap was deleted last, so counts may end under the target."] * bool(len(deletions.overlap))
    return BalancingPlan(deletions, plan.synthetic_rows, (*deletions.notes, *plan.notes, *last))


@dataclass(frozen=True)
class _Planner:
    dataset: EncodedDataset
    undersampled: EncodedDataset
    oversample: OversampleSettings
    seed: int
    validators: RowValidators | None
    fractional: Mask

    def plan(self, deletions: Deletions) -> BalancingPlan:
        """Delete as many of the proposed rows as the check allows, and draw as freely as it allows."""
        if not self.oversample.restore:
            return self._best_draw(deletions, None)[0]
        forecast = Forecast(self.dataset, self.undersampled, np.sort(deletions.overlap))
        margin = MARGIN if self.oversample.method == "none" else DELETION_MARGIN
        plan, used = self._best_draw(_halve_until_passing(deletions, forecast, margin), forecast)
        if used > 1 and len(plan.deletions.overlap):
            nothing = _limit_deletions(deletions, self.undersampled, np.zeros_like(self.undersampled.counts))
            cautious, used = self._best_draw(nothing, forecast)
            return cautious if used <= 1 else plan
        return plan

    def _best_draw(self, deletions: Deletions, forecast: Forecast | None) -> tuple[BalancingPlan, float]:
        """Return the best plan that is found, and the largest share of a tolerance that it uses.

        Classes that come near a tolerance are drawn again, and a new draw is kept if it lowers their penalty.
        """
        rest = self.undersampled.without(deletions.overlap)
        additions = rows_to_add(rest.counts, rest.classes, self.oversample)
        build, builders = partial(self._builder, rest, additions), dict[int, SamplerBuilder]()
        samplers, notes, used, growing = {}, {}, 0.0, np.flatnonzero(additions).tolist()
        for label in progress.track(iter(growing), len(growing), "Planning"):
            # A builder holds many times its class's rows, so it is made again for another draw.
            if sum(len(one.minority) + POOL_ROWS for one in builders.values()) * rest.width > HELD_CELLS:
                builders.clear()
            builders[label] = build(label)
            samplers[label], notes[label] = builders[label].sampler(0), builders[label].notes(0)
        if forecast and samplers:
            synthetic = sum(sampler.count for sampler in samplers.values())
            most = int(np.clip(MOST_DRAWN // synthetic, 2 * LAST_ATTEMPT, MOST_ATTEMPTS))
            attempts = np.array(
                [0 if label in samplers else most for label in range(len(self.dataset.classes))]
            )
            pilots = {label: Pilot.of(sampler, self.dataset) for label, sampler in samplers.items()}
            verdict = forecast.verdict(deletions.overlap, pilots)
            while classes := _classes_to_change(verdict, attempts < most, MARGIN):
                attempts[classes] += 1
                builders |= {label: build(label) for label in classes if label not in builders}
                again = {label: builders[label].sampler(int(attempts[label])) for label in classes}
                tried = pilots | {label: Pilot.of(sampler, self.dataset) for label, sampler in again.items()}
                new = forecast.verdict(deletions.overlap, tried)
                # The gain must exceed the rounding differences between the engines.
                lowered = _penalties(new) < _penalties(verdict) - 1e-6
                better = [label for label in classes if lowered[label]]
                samplers |= {label: again[label] for label in better}
                notes |= {label: builders[label].notes(again[label].attempt) for label in better}
                pilots |= {label: tried[label] for label in better}
                if better:
                    verdict = new if better == classes else forecast.verdict(deletions.overlap, pilots)
            used = verdict.used
        made = SyntheticRows(tuple(samplers.values()), self.dataset.blocks.engine)
        return BalancingPlan(deletions, made, (*deletions.notes, *chain(*notes.values()))), used

    def _builder(self, rest: EncodedDataset, additions: Positions, label: int) -> SamplerBuilder:
        settings, constraints = self.oversample, None
        if settings.restore and settings.method != "duplicate":  # copies have their class's shape already
            rules = (
                learn_rules(self.dataset, np.flatnonzero(additions).tolist()) if settings.learn_rules else []
            )
            constraints = Constraints(rules, self.fractional)
        positions, random = (
            np.flatnonzero(rest.labels == label),
            keyed_generator(self.seed, "seeds", 0, label),
        )
        minority = Minority(rest, label, positions, rest.rows(positions), settings, random, self.dataset)
        validator = self.validators(positions) if self.validators else None
        return SamplerBuilder(minority, int(additions[label]), self.seed, constraints, validator)


def _halve_until_passing(deletions: Deletions, forecast: Forecast, margin: float) -> Deletions:
    """Halve the deletions of the classes that come near a tolerance. If that never passes, keep them all."""
    table, current = forecast.table, deletions
    wanted = np.bincount(table.labels[deletions.overlap], minlength=len(table.classes))
    halved = np.zeros_like(wanted)
    while len(deletions.overlap):
        verdict = forecast.verdict(current.overlap)
        if not (
            classes := _classes_to_change(verdict, (wanted >> halved > 0) & (halved <= HALVINGS), margin)
        ):
            return current if verdict.passed else deletions
        halved[classes] += 1
        current = _limit_deletions(deletions, table, np.where(halved > HALVINGS, 0, wanted >> halved))
    return deletions


def _limit_deletions(deletions: Deletions, table: EncodedDataset, most: Positions) -> Deletions:
    """Delete only the first `most[c]` overlapping rows of each class c, with a note if fewer."""
    wanted = np.bincount(table.labels[deletions.overlap], minlength=len(most))
    fewer = [
        f"Class {name!r}: {now:,} of {was:,} overlapping rows are deleted; more would fail the check."
        for name, now, was in zip(table.classes, most, wanted, strict=True)
        if now < was
    ]
    return replace(
        deletions,
        overlap=first_of_each_class(deletions.overlap, table, most),
        notes=(*deletions.notes, *fewer),
    )


def _penalties(verdict: Verdict) -> Floats:
    """Score how much of their tolerances each class's measurements use. Failed ones count most."""
    used, owners = verdict.shares_used.repeat(2), verdict.owners.ravel() + 1
    graded, failed = used**2 + 10 * (used - MARGIN).clip(0), np.bincount(owners, used > 1) > 0
    return np.asarray(np.bincount(owners, graded) + 100 * failed)[1:]


def _classes_to_change(verdict: Verdict, changeable: Mask, margin: float) -> list[int]:
    """For each measurement that uses over `margin` of its tolerance, the changeable class that moved most."""
    owners = verdict.owners[verdict.shares_used > margin]
    moved = np.append(np.where(changeable, verdict.shifts, -1), -1)[owners]
    chosen = np.where(moved[:, 1] > moved[:, 0], owners[:, 1], owners[:, 0])
    return list(map(int, np.unique(chosen[moved.max(axis=1) >= 0])))
