"""Prepare a class for oversampling once, then build a sampler for each attempt at passing the check."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, is_sparse
from .._utils.random import keyed_generator
from ..preprocessing.rows import Rows
from ..statistics.rules.kinds import Rule
from .base_rows import base_row_order
from .class_sampler import ClassSampler, RowValidators
from .methods import METHODS
from .minority import Minority, keep_columns
from .restoring.borrowing import Borrowing, thin_columns
from .restoring.class_shape import ClassShape
from .restoring.rank_matching import SparseRestorer
from .rounding import Postprocessor, Rounding

EVEN_ATTEMPT = 4  # from this attempt on, all rows are equally often base rows
LAST_ATTEMPT = 8  # here, rows are as close to the real ones as they get
UNEVEN_ATTEMPT = 40  # after this, the base rows of the last, partial pass are drawn with replacement
SHORTEST_STEP = 0.25  # unless rules tie the columns, in which case only copies are sure to pass


class Constraints(NamedTuple):
    """What restored rows must satisfy, besides keeping each column's distribution."""

    rules: Sequence[Rule]
    fractional: Mask  # whole-number columns that the user named as numeric, and so wants fractions in


class SamplerBuilder:
    """A class with its method's sampling plan. With `constraints` None, the rows are not restored."""

    def __init__(
        self,
        minority: Minority,
        count: int,
        seed: int,
        constraints: Constraints | None,
        validators: RowValidators | None,
    ) -> None:
        self.minority = minority
        self.count = count
        self.seed = seed
        self.rules = [r for r in constraints.rules if r.applies_to(minority.label)] if constraints else []
        self.thin = thin_columns(minority.training, minority.label) if constraints else []
        self.sources = reduce(np.union1d, (one.donors.positions for one in self.thin), minority.positions)
        self.validator = validators(self.sources) if validators else None
        self.draw, self.weights, to_values = METHODS[minority.settings.method](minority)
        if self.weights is not None and not self.weights.any():
            minority.note(f"{minority.settings.method} selects no base row, so all rows are used")
            self.weights = None
        values, scaler = minority.rows.values, minority.dataset.scaler
        self.flags, self.shape = None, None
        if is_sparse(values):
            self.flags = keep_columns(values, scaler.flags) if scaler.flags.any() else None
            plain = Rounding(scaler.low, scaler.high, scaler.whole, None)
            self.postprocess: Postprocessor = SparseRestorer(minority.values) if constraints else plain
            return
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        low, high = np.where(least == most, least, scaler.low), np.where(least == most, most, scaler.high)
        self.postprocess = Rounding(
            low, high, scaler.whole, to_values or partial(scaler.expanded, real=values)
        )
        if constraints:
            self.shape = ClassShape(minority, self.rules, constraints.fractional, scored=bool(to_values))
        if not self.thin and (not (least < most).any() or (self.shape and self.shape.fixed.all())):
            minority.note("no number can vary within it, so its synthetic rows are copies")

    def sampler(self, attempt: int) -> ClassSampler:
        """Build the sampler of one attempt. Attempt 0 is the method as it is.

        Later attempts use new random numbers, smooth less, use the base rows more evenly, and take shorter
        steps.
        """
        minority, postprocess, freedom = self.minority, self.postprocess, _freedom(attempt)
        random = (
            keyed_generator(self.seed, "attempt", attempt, minority.label) if attempt else minority.random
        )
        base_order = base_row_order(self._weights(attempt), len(minority), self.count, random)
        if attempt > UNEVEN_ATTEMPT:  # this gives a tiny class more ways to pass
            base_order = np.append(
                np.tile(base_order, self.count // len(base_order)),
                random.choice(base_order, self.count % len(base_order)),
            )
        if isinstance(postprocess, SparseRestorer) and attempt > LAST_ATTEMPT:
            uses = np.bincount(np.resize(base_order, self.count), minlength=len(minority))
            postprocess = postprocess.centred(uses, minority.dataset.scaler)
        if self.shape:
            step = float(np.clip(2 * freedom, 0 if self.shape.bounded else SHORTEST_STEP, 1))
            easing = self._eases(attempt)
            if easing and attempt <= UNEVEN_ATTEMPT:  # put the extreme rows in the last, partial pass
                base_order = base_order[np.argsort(~self.shape.dominant[base_order].any(axis=1), stable=True)]
            postprocess = self.shape.restorer(self.count, freedom, step, easing, random)
        real = minority.rows if self.flags is None else Rows(minority.values, minority.rows.codes)
        return ClassSampler(
            label=minority.label,
            count=self.count,
            positions=minority.positions,
            real=real,
            flags=self.flags,
            base_order=base_order,
            draw=self.draw,
            postprocess=postprocess,
            seed=self.seed,
            attempt=attempt,
            validator=self.validator,
            borrowing=Borrowing(self.thin, self.rules, minority.dataset.scaler, freedom),
            sources=self.sources,
        )

    def _eases(self, attempt: int) -> bool:
        """Whether this attempt makes one copy of each extreme value less extreme.

        Every other late one does.
        """
        possible = self.shape and self.shape.dominant.any() and self.count % len(self.minority)
        return bool(possible and attempt > EVEN_ATTEMPT and attempt % 2)

    def _weights(self, attempt: int) -> Floats | Mask | None:
        """The method's weights of the base rows, evened out in later attempts.

        Outliers get no extra weight.
        """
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
        """Tell the user how the chosen attempt departs from the method."""
        name, changes = self.minority.dataset.classes[self.minority.label], []
        if attempt and self.weights is not None:
            changes.append(f"its base rows are used more evenly than {self.minority.settings.method} would")
        if self.shape and _freedom(attempt) < 0.5:
            changes.append("its synthetic rows are drawn closer to the real ones")
        if self._eases(attempt):
            changes.append("one copy of each extreme value is less extreme")
        closer = [f"Class {name!r}: {' and '.join(changes)}, to pass the check."] if changes else []
        return [*self.minority.notes, *closer]


def _freedom(attempt: int) -> float:
    """How far rows may stray from the real ones: from 1 down to 0 at LAST_ATTEMPT, then 1 again."""
    return 1 - attempt % (LAST_ATTEMPT + 1) / LAST_ATTEMPT
