"""Decide which rows to delete and which to draw, so that the result passes the fidelity check if it can."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np

from .._utils.arrays import Mask, Positions
from .._utils.random import keyed_generator
from ..preprocessing.dataset import EncodedDataset
from ..settings import CleanSettings, OversampleSettings, Settings
from ..statistics.rules.learning import learn_constraints
from .attempts import Constraints, SamplerBuilder
from .class_sampler import RowValidators
from .cleaning import find_overlap, first_of_each_class
from .counts import rows_to_add
from .minority import Minority
from .redrawing import MARGIN, Draws, Forecast, classes_to_change
from .synthesis import SyntheticRows
from .undersampling import undersample

DELETION_MARGIN = 0.7  # of a tolerance, for deletions alone if synthetic rows are still to come
HALVINGS = 4  # of a class's deletions, before it has none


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
    attempts: int  # how often the class that needed most was drawn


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
    clean = settings.clean
    oversample = settings.oversample
    undersampled = dataset.without(deletions.undersampled)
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
    return replace(plan, deletions=deletions, notes=(*deletions.notes, *plan.notes, *last))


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
            return replace(cautious if used <= 1 else plan, attempts=plan.attempts + cautious.attempts)
        return plan

    def _best_draw(self, deletions: Deletions, forecast: Forecast | None) -> tuple[BalancingPlan, float]:
        """Return the best plan that is found, and the largest share of a tolerance that it uses."""
        rest = self.undersampled.without(deletions.overlap)
        additions = rows_to_add(rest.counts, rest.classes, self.oversample)
        draws = Draws(partial(self._builder, rest, additions), np.flatnonzero(additions).tolist())
        used = draws.improve(forecast, deletions.overlap) if forecast and additions.any() else 0.0
        made = SyntheticRows(tuple(draws.samplers.values()), self.dataset.blocks.engine)
        notes = (*deletions.notes, *chain(*draws.notes.values()))
        return BalancingPlan(deletions, made, notes, draws.attempts), used

    def _builder(self, rest: EncodedDataset, additions: Positions, label: int) -> SamplerBuilder:
        settings = self.oversample
        constraints = None
        if settings.restore and settings.method != "duplicate":  # copies have their class's shape already
            rules = (
                learn_constraints(self.dataset, np.flatnonzero(additions).tolist())
                if settings.learn_rules
                else []
            )
            constraints = Constraints(rules, self.fractional)
        positions = np.flatnonzero(rest.labels == label)
        random = keyed_generator(self.seed, "seeds", 0, label)
        minority = Minority(rest, label, positions, rest.rows(positions), settings, random, self.dataset)
        return SamplerBuilder(minority, int(additions[label]), self.seed, constraints, self.validators)


def _halve_until_passing(deletions: Deletions, forecast: Forecast, margin: float) -> Deletions:
    """Halve the deletions of the classes that come near a tolerance. If that never passes, keep them all."""
    table = forecast.table
    current = deletions
    wanted = np.bincount(table.labels[deletions.overlap], minlength=len(table.classes))
    halved = np.zeros_like(wanted)
    while len(deletions.overlap):
        verdict = forecast.verdict(current.overlap)
        if not (classes := classes_to_change(verdict, (wanted >> halved > 0) & (halved <= HALVINGS), margin)):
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
