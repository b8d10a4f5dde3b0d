"""Decide what is deleted and what is drawn, deleting fewer where restoring cannot make up for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Mask, Positions
from ..fidelity.moments import Moments, by_class, measure
from ..fidelity.verdict import Verdict, judge
from ..settings import Check, Clean, Oversample
from ..space.source import Source
from .counts import to_add, undersampled
from .grower import Inspectors
from .marks import coarse_columns
from .overlap import leading, overlapping
from .synthesis import Original, Synthesis, synthesis

# Deletions are judged against the default tolerances, so that the user's own only ever change the verdict.
MARGIN = 0.9  # share of a tolerance that a plan may use
HALVINGS = 4  # of a class's deletions, before it has none
SMALL = 5000  # synthetic rows, up to which chance alone can fail the check and they are drawn afresh
FRESH_DRAWS = (4, 50)  # the fewer the rows, the more draws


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
) -> Plan:
    """The deletions that stand and the rows to draw, given what `cleaned` proposed."""
    # Copies have their class's moments already, and stay copies.
    stretching = oversample.restore and oversample.method not in ("duplicate", "none")
    original = Original(measure(source), coarse_columns(source)) if stretching else None
    thinned = source.without(deletions.thinned)

    def grow(deleted: Positions, attempt: int) -> tuple[Synthesis, list[str]]:
        rest = thinned.without(deleted)
        additions = to_add(rest.counts, rest.classes, oversample)
        return synthesis(rest, additions, oversample, (seed, attempt), original, inspectors)

    made, notes = grow(deletions.overlap, 0)
    table, ranked, after = thinned, deletions.overlap, clean.overlap == "after"
    if after:
        table = thinned.extended(made.encoded(), made.labels)
        ranked, capped = overlapping(table, clean)
        deletions = Deletions(deletions.thinned, ranked, tuple(capped))
    plan = Plan(deletions, made, (*deletions.notes, *notes))
    if oversample.restore and (len(ranked) or 0 < len(made) <= SMALL):
        plan = _faithful(plan, measure(source), thinned, table, None if after else grow)
    if after and len(plan.deletions.overlap):
        plan = replace(
            plan, notes=(*plan.notes, "Overlap was deleted last, so counts may end under the target.")
        )
    return plan


def _faithful(
    plan: Plan,
    original: list[Moments],
    real: Source,
    table: Source,
    regrow: Callable[[Positions, int], tuple[Synthesis, list[str]]] | None,
) -> Plan:
    """The first of ever milder plans that passes safely; else the best that passes; else `plan`.

    Without `regrow` the synthetic rows stand, as the deletions were judged among them.
    """
    ranked = plan.deletions.overlap
    wanted = np.bincount(table.labels[ranked], minlength=len(original))
    ascending, drawn_notes = np.sort(ranked), list(plan.notes[len(plan.deletions.notes) :])
    doomed, base = table.rows(ascending), measure(real)

    def verdict_on(deleted: Positions, made: Synthesis) -> Verdict:
        now = list(base)
        for one in made.growers:
            now[one.label] += replace(made, growers=(one,)).moments(table.scale)
        lost = by_class(doomed.take(np.searchsorted(ascending, deleted)), table.labels[deleted], table)
        return judge(original, [a - b for a, b in zip(now, lost, strict=True)], Check())

    def attempts() -> Iterator[tuple[float, Plan]]:
        halved, attempt, current = np.zeros(len(wanted), np.int64), 0, plan
        while True:
            verdict = verdict_on(current.deletions.overlap, current.synthesis)
            yield verdict.used, current
            if culprits := _culprits(verdict, (wanted >> halved > 0) & (halved <= HALVINGS)):
                halved[culprits] += 1
            elif regrow and attempt < _fresh_draws(len(current.synthesis)):
                attempt += 1
            else:
                return
            most = np.where(halved > HALVINGS, 0, wanted >> halved)
            deleted = leading(ranked, table, most)
            made, notes = regrow(deleted, attempt) if regrow else (plan.synthesis, drawn_notes)
            fewer = [
                f"Class {name!r}: {now:,} of {was:,} overlapping rows are deleted; more would fail the check."
                for name, now, was in zip(table.classes, most, wanted, strict=True)
                if now < was
            ]
            current = Plan(
                replace(plan.deletions, overlap=deleted), made, (*plan.deletions.notes, *fewer, *notes)
            )

    best, least = plan, 1.0
    for used, candidate in attempts():
        if used <= MARGIN:
            return candidate
        if used <= least:
            best, least = candidate, used
    return best


def _fresh_draws(synthetic: int) -> int:
    return int(np.clip(SMALL // synthetic, *FRESH_DRAWS)) if 0 < synthetic <= SMALL else 0


def _culprits(verdict: Verdict, deleting: Mask) -> list[int]:
    """For each figure out of tolerance, the class that still loses rows and whose centre moved most."""
    strained = [figure for figure in verdict.distances + verdict.variances if figure.used > MARGIN]
    choices = [[label for label in figure.classes if deleting[label]] for figure in strained]
    return sorted({max(labels, key=verdict.shifts.__getitem__) for labels in choices if labels})
