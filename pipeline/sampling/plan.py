"""Decide what is deleted and what is drawn, so that the result passes the fidelity check if it can."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Mask, Positions
from ..fidelity.verdict import Verdict
from ..rules.learning import learn_rules
from ..settings import Clean, Oversample
from ..space.source import Source
from .counts import to_add, undersampled
from .forecast import Forecast, Pilot
from .grower import Inspectors
from .growth import LAST_ATTEMPT, ClassGrowth, Demands
from .minority import Minority
from .overlap import leading, overlapping
from .streams import generator
from .synthesis import Synthesis

MARGIN = 0.9  # share of a default tolerance that a plan may use
DELETION_MARGIN = 0.7  # of which deletions may use this much, if synthetic rows are still to come
HALVINGS = 4  # of a class's deletions, before it has none
MOST_DRAWN = 20_000  # synthetic rows over all attempts: on a small table chance alone can fail the check
MOST_ATTEMPTS = 100


def _none() -> Positions:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Deletions:
    """Positions past the table's end are synthetic rows, deleted under `overlap: after`."""

    thinned: Positions = field(default_factory=_none)  # by undersampling
    overlap: Positions = field(default_factory=_none)  # the most closely surrounded first
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> Positions:
        return np.concatenate([self.thinned, self.overlap])


@dataclass(frozen=True)
class Plan:
    deletions: Deletions
    synthesis: Synthesis
    notes: tuple[str, ...]


def cleaned(source: Source, clean: Clean, seed: int) -> Deletions:
    """What is deleted before oversampling."""
    thinned = undersampled(source, clean.undersample, seed)
    if clean.overlap != "before":
        return Deletions(thinned)
    overlap, notes = overlapping(source.without(thinned), clean)
    return Deletions(thinned, overlap, tuple(notes))


def planned(
    source: Source,
    deletions: Deletions,
    clean: Clean,
    oversample: Oversample,
    seed: int,
    inspectors: Inspectors | None = None,
    fractional: Mask | None = None,
) -> Plan:
    """The deletions that stand and the rows to draw, given what `cleaned` proposed.

    `fractional` marks the number columns that get fractions even if all their real values are whole.
    """
    thinned = source.without(deletions.thinned)
    fractional = np.zeros(len(source.scale.low), bool) if fractional is None else fractional
    planner = _Planner(source, thinned, oversample, seed, inspectors, fractional)
    plan = planner.plan(deletions)
    if clean.overlap != "after":
        return plan
    table = thinned.extended(plan.synthesis.encoded(), plan.synthesis.labels)
    ranked, capped = overlapping(table, clean)
    deletions = Deletions(deletions.thinned, ranked, tuple(capped))
    if oversample.restore:
        deletions = _affordable(deletions, Forecast(source, table, np.sort(ranked)), MARGIN)
    last = ["Overlap was deleted last, so counts may end under the target."] * bool(len(deletions.overlap))
    return Plan(deletions, plan.synthesis, (*deletions.notes, *plan.notes, *last))


@dataclass(frozen=True)
class _Planner:
    source: Source
    thinned: Source
    oversample: Oversample
    seed: int
    inspectors: Inspectors | None
    fractional: Mask

    def plan(self, deletions: Deletions) -> Plan:
        """Delete as many of the proposed rows as the check allows, and draw as freely as it allows."""
        if not self.oversample.restore:
            return self._drawn(deletions, None)[0]
        forecast = Forecast(self.source, self.thinned, np.sort(deletions.overlap))
        margin = MARGIN if self.oversample.method == "none" else DELETION_MARGIN
        plan, used = self._drawn(_affordable(deletions, forecast, margin), forecast)
        if used > 1 and len(plan.deletions.overlap):
            nothing = _limited(deletions, self.thinned, np.zeros_like(self.thinned.counts))
            cautious, used = self._drawn(nothing, forecast)
            return cautious if used <= 1 else plan
        return plan

    def _drawn(self, deletions: Deletions, forecast: Forecast | None) -> tuple[Plan, float]:
        """The best plan that is found, and the largest share of a tolerance that it uses.

        The classes that strain the check are drawn again, and a new draw stays if it strains it less.
        """
        growths = self._growths(self.thinned.without(deletions.overlap))
        growers, used = {label: growth.grower(0) for label, growth in growths.items()}, 0.0
        if forecast and growths:
            synthetic = sum(grower.count for grower in growers.values())
            most = int(np.clip(MOST_DRAWN // synthetic, 2 * LAST_ATTEMPT, MOST_ATTEMPTS))
            attempts = np.array(
                [0 if label in growths else most for label in range(len(self.source.classes))]
            )
            pilots = {label: Pilot.of(grower, self.source) for label, grower in growers.items()}
            verdict = forecast.verdict(deletions.overlap, pilots)
            while culprits := _culprits(verdict, attempts < most, MARGIN):
                attempts[culprits] += 1
                again = {label: growths[label].grower(int(attempts[label])) for label in culprits}
                tried = pilots | {label: Pilot.of(grower, self.source) for label, grower in again.items()}
                new = forecast.verdict(deletions.overlap, tried)
                # By more than the engines' sums can differ.
                better = [label for label in culprits if _strain(new, label) < _strain(verdict, label) - 1e-6]
                growers |= {label: again[label] for label in better}
                pilots |= {label: tried[label] for label in better}
                if better:
                    verdict = new if better == culprits else forecast.verdict(deletions.overlap, pilots)
            used = verdict.used
        notes = [note for label, grower in growers.items() for note in growths[label].notes(grower.attempt)]
        made = Synthesis(tuple(growers.values()), self.source.blocks.engine)
        return Plan(deletions, made, (*deletions.notes, *notes)), used

    def _growths(self, rest: Source) -> dict[int, ClassGrowth]:
        settings, additions = self.oversample, to_add(rest.counts, rest.classes, self.oversample)
        labels, demands, growths = np.flatnonzero(additions).tolist(), None, {}
        if settings.restore and settings.method != "duplicate":  # copies have their class's shape already
            demands = Demands(
                learn_rules(self.source, labels) if settings.learn_rules else [], self.fractional
            )
        for label in labels:
            positions = np.flatnonzero(rest.labels == label)
            random = generator(self.seed, "seeds", 0, label)
            minority = Minority(rest, label, positions, rest.rows(positions), settings, random, self.source)
            inspect = self.inspectors(positions) if self.inspectors else None
            growths[label] = ClassGrowth(minority, int(additions[label]), self.seed, demands, inspect)
        return growths


def _affordable(deletions: Deletions, forecast: Forecast, margin: float) -> Deletions:
    """Halve the deletions of the classes that strain the check. If even none would fail it, all stand."""
    table, current = forecast.table, deletions
    wanted = np.bincount(table.labels[deletions.overlap], minlength=len(table.classes))
    halved = np.zeros_like(wanted)
    while len(deletions.overlap):
        verdict = forecast.verdict(current.overlap)
        if not (culprits := _culprits(verdict, (wanted >> halved > 0) & (halved <= HALVINGS), margin)):
            return current if verdict.passed else deletions
        halved[culprits] += 1
        current = _limited(deletions, table, np.where(halved > HALVINGS, 0, wanted >> halved))
    return deletions


def _limited(deletions: Deletions, table: Source, most: Positions) -> Deletions:
    """Only the first `most[c]` overlapping rows of each class c, with a note on each class that is spared."""
    wanted = np.bincount(table.labels[deletions.overlap], minlength=len(most))
    fewer = [
        f"Class {name!r}: {now:,} of {was:,} overlapping rows are deleted; more would fail the check."
        for name, now, was in zip(table.classes, most, wanted, strict=True)
        if now < was
    ]
    return replace(
        deletions, overlap=leading(deletions.overlap, table, most), notes=(*deletions.notes, *fewer)
    )


def _strain(verdict: Verdict, label: int) -> float:
    """How much of their tolerances a class's figures use. Those that fail count most."""
    used = np.array([figure.used for figure in verdict.figures if label in figure.classes])
    return float((used**2).sum() + 10 * (used - MARGIN).clip(0).sum() + 100 * (used > 1).any())


def _culprits(verdict: Verdict, changeable: Mask, margin: float) -> list[int]:
    """For each figure that uses over `margin` of its tolerance, the changeable class that moved most."""
    strained = [figure for figure in verdict.figures if figure.used > margin]
    choices = [[label for label in figure.classes if changeable[label]] for figure in strained]
    return sorted({max(labels, key=verdict.shifts.__getitem__) for labels in choices if labels})
