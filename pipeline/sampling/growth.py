"""Prepare a class for growing once, then plan its synthetic rows as often as the check requires."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..rules.kinds import Rule
from ..space.cells import is_sparse
from ..space.source import span_rows
from .finishing import Finish, Rounding
from .grower import Grower, Inspector
from .methods import METHODS
from .minority import Minority, keep_columns
from .restoring import SparseRestorer
from .seeds import seed_order
from .shapes import ClassShape
from .streams import generator

EVEN_ATTEMPT = 4  # from which all rows are seeds alike, whatever the method
LAST_ATTEMPT = 8  # at which rows are as close to the real ones as they get; then freedom starts again
UNEVEN_ATTEMPT = 40
SHORTEST_STEP = 0.25  # unless rules tie the columns, in which case only copies are sure to pass


class Demands(NamedTuple):
    """What restored rows must satisfy besides their columns' shapes."""

    rules: Sequence[Rule]
    fractional: Mask  # whole-number columns that the user named as numeric, and so wants fractions in


class ClassGrowth:
    """A class, its method's recipe, and what restoring needs. `demands` is None for the plain method."""

    def __init__(
        self, minority: Minority, count: int, seed: int, demands: Demands | None, inspect: Inspector | None
    ) -> None:
        self.minority, self.count, self.seed, self.inspect = minority, count, seed, inspect
        self.draw, self.weights, to_values = METHODS[minority.settings.method](minority)
        if self.weights is not None and not self.weights.any():
            minority.note(f"no row is a seed by the rule of {minority.settings.method}, so all rows are")
            self.weights = None
        values, scale = minority.rows.values, minority.source.scale
        self.flags, self.shape = None, None
        if is_sparse(values):
            self.flags = keep_columns(values, scale.flags) if scale.flags.any() else None
            plain = Rounding(scale.low, scale.high, scale.whole, None)
            self.finish: Finish = SparseRestorer(minority.values) if demands else plain
            return
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        low, high = np.where(least == most, least, scale.low), np.where(least == most, most, scale.high)
        self.finish = Rounding(low, high, scale.whole, to_values)
        if demands:
            rules = [rule for rule in demands.rules if rule.applies_to(minority.label)]
            self.shape = ClassShape(minority, rules, demands.fractional, scored=bool(to_values))
        if not (least < most).any() or (self.shape and self.shape.fixed.all()):
            minority.note("no number can vary within it, so its synthetic rows are copies")

    def grower(self, attempt: int) -> Grower:
        """Each attempt draws afresh, with less smoothing, more even seeds and, later, shorter steps."""
        minority, finish, freedom = self.minority, self.finish, _freedom(attempt)
        random = generator(self.seed, "attempt", attempt, minority.label) if attempt else minority.random
        ring = seed_order(self._weights(attempt), len(minority), self.count, random)
        if attempt > UNEVEN_ATTEMPT:  # the rows of the last, partial turn may repeat, which gives more choice
            ring = np.append(
                np.tile(ring, self.count // len(ring)), random.choice(ring, self.count % len(ring))
            )
        if isinstance(finish, SparseRestorer) and attempt > LAST_ATTEMPT:
            uses = np.bincount(np.resize(ring, self.count), minlength=len(minority))
            finish = finish.centred(uses, minority.source.scale)
        if self.shape:
            step = float(np.clip(2 * freedom, 0 if self.shape.bounded else SHORTEST_STEP, 1))
            easing = self._eases(attempt)
            if easing and attempt <= UNEVEN_ATTEMPT:  # so that the last, partial turn has those rows
                ring = ring[np.argsort(~self.shape.dominant[ring].any(axis=1), stable=True)]
            finish = self.shape.restorer(self.count, freedom, step, easing, random)
        return Grower(
            minority.label,
            self.count,
            minority.positions,
            minority.values,
            minority.rows.codes,
            self.flags,
            ring,
            self.draw,
            finish,
            self.seed,
            attempt,
            span_rows(minority.rows),
            self.inspect,
        )

    def _eases(self, attempt: int) -> bool:
        """Every other late attempt tries `ClassShape._eased`."""
        possible = self.shape and self.shape.dominant.any() and self.count % len(self.minority)
        return bool(possible and attempt > EVEN_ATTEMPT and attempt % 2)

    def _weights(self, attempt: int) -> Floats | Mask | None:
        """The method's weights of the seeds, evened out in later attempts. An outlier gets no extra."""
        if self.weights is None or attempt >= EVEN_ATTEMPT:
            return None
        outliers = self.shape.outliers if self.shape else np.zeros(len(self.weights), bool)
        if not attempt and not self.weights[outliers].any():
            return self.weights
        evenness = attempt / EVEN_ATTEMPT
        weights = (1 - evenness) * self.weights / self.weights.mean() + evenness
        excess = (weights[outliers] - 1).clip(0).sum()
        return np.asarray(
            np.where(outliers, weights.clip(max=1), weights + excess / max((~outliers).sum(), 1))
        )

    def notes(self, attempt: int) -> list[str]:
        name, changes = self.minority.source.classes[self.minority.label], []
        if attempt and self.weights is not None:
            changes.append(f"its seeds are spread more evenly than {self.minority.settings.method} would")
        if self.shape and _freedom(attempt) < 0.5:
            changes.append("its synthetic rows are drawn closer to the real ones")
        if self._eases(attempt):
            changes.append("one copy of each extreme value is less extreme")
        closer = [f"Class {name!r}: {' and '.join(changes)}, to pass the check."] if changes else []
        return [*self.minority.notes, *closer]


def _freedom(attempt: int) -> float:
    return 1 - attempt % (LAST_ATTEMPT + 1) / LAST_ATTEMPT
