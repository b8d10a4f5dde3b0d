"""The attempts at passing the check, and the sampler that each gives a class."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse
from .._utils.random import keyed_generator
from ..preprocessing.rows import Rows
from ..statistics.rules.kinds import Rule
from .base_rows import balance_last_pass, base_row_order
from .class_sampler import ClassSampler, RowValidators
from .methods import METHODS
from .minority import Minority, keep_columns
from .restoring.borrowing import Borrowing, thin_columns
from .restoring.class_shape import ClassShape
from .restoring.rank_matching import SparseRestorer
from .rounding import Postprocessor, Rounding


class LastPass(Enum):
    """Which rows serve in the last, partial pass. In a small class they can decide the check."""

    BALANCED = auto()  # those that represent the class
    RANDOM = auto()  # chance can find what offsets the error of another class
    RESAMPLED = auto()  # with replacement, which gives a tiny class more choices
    OUTLIERS = auto()  # the extreme rows, whose last copy is made less extreme


class Attempt(NamedTuple):
    """How far one draw departs from the method."""

    noise_scale: float  # of smoothing and borrowing. Below a half, the method's steps shorten too
    last_pass: LastPass
    evenness: float = 1.0  # 0 keeps the method's weights of the base rows, and 1 uses all rows equally


AS_IT_IS = Attempt(1, LastPass.BALANCED, evenness=0)
RETRIES = (
    Attempt(1, LastPass.RANDOM, evenness=0.5),
    Attempt(0.75, LastPass.BALANCED),
    Attempt(1, LastPass.OUTLIERS),
    Attempt(0.5, LastPass.RANDOM),
    Attempt(0.5, LastPass.OUTLIERS),
    Attempt(0.25, LastPass.BALANCED),
    Attempt(0.25, LastPass.OUTLIERS),
    Attempt(0, LastPass.RANDOM),
    Attempt(0, LastPass.OUTLIERS),
    Attempt(0.5, LastPass.RESAMPLED),
)


def attempt_number(number: int) -> Attempt:
    """The method as it is, and then the `RETRIES` in turn, again and again with new random numbers."""
    return RETRIES[(number - 1) % len(RETRIES)] if number else AS_IT_IS


class Constraints(NamedTuple):
    """What restored rows must satisfy, besides keeping each column's distribution."""

    rules: Sequence[Rule]
    fractional: Mask  # whole-number columns that the user named as numeric, and so wants fractions in


class SamplerBuilder:
    """Prepares a class once, and then builds the sampler of each attempt.

    With `constraints` None, the rows are not restored.
    """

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
        self.constraints = constraints
        self.plan = METHODS[minority.settings.method](minority)
        self.weights = self.plan.base_rows
        if self.weights is not None and not self.weights.any():
            minority.note(f"{minority.settings.method} selects no base row, so all rows are used")
            self.weights = None

        self.rules: list[Rule] = []
        self.thin = []
        self.shape = None
        if constraints and not is_sparse(minority.values):
            self.rules = [rule for rule in constraints.rules if rule.applies_to(minority.label)]
            self.thin = thin_columns(minority.training, minority.label)
            self.shape = ClassShape(minority, self.rules, constraints.fractional, bool(self.plan.to_values))
        self.sources = reduce(np.union1d, (one.donors.positions for one in self.thin), minority.positions)
        self.validator = validators(self.sources) if validators else None
        if self._makes_copies():
            minority.note("no number can vary within it, so its synthetic rows are copies")

    def _makes_copies(self) -> bool:
        values = self.minority.values
        if self.thin or is_sparse(values):
            return False
        varies = (np.fmin.reduce(values) < np.fmax.reduce(values)).any()
        return not varies or bool(self.shape and self.shape.fixed.all())

    def sampler(self, number: int) -> ClassSampler:
        """Build the sampler of one attempt."""
        minority = self.minority
        scaler = minority.dataset.scaler
        attempt = attempt_number(number)
        random = keyed_generator(self.seed, "attempt", number, minority.label) if number else minority.random
        base_order = self._base_order(attempt, random)
        real = minority.rows
        flags = None
        if scaler.flags.any():
            real = Rows(minority.values, real.codes)
            flags = keep_columns(minority.rows.values, scaler.flags)
        return ClassSampler(
            label=minority.label,
            count=self.count,
            positions=minority.positions,
            real=real,
            flags=flags,
            base_order=base_order,
            draw=self.plan.draw,
            postprocess=self._postprocessor(attempt, base_order, random),
            seed=self.seed,
            attempt=number,
            validator=self.validator,
            borrowing=Borrowing(self.thin, self.rules, scaler, attempt.noise_scale),
            sources=self.sources,
        )

    def _base_order(self, attempt: Attempt, random: np.random.Generator) -> Positions:
        weights = self._weights(attempt.evenness)
        order = base_row_order(weights, len(self.minority), self.count, random)
        if attempt.last_pass is LastPass.RESAMPLED:
            passes, extra = divmod(self.count, len(order))
            return np.append(np.tile(order, passes), random.choice(order, extra))
        if self.shape and self._shrinks_outliers(attempt):
            is_extreme = self.shape.dominant[order].any(axis=1)
            return order[np.argsort(~is_extreme, stable=True)]
        if self.shape and attempt.last_pass is LastPass.BALANCED and weights is None:
            return balance_last_pass(order, self.count, self.minority)
        return order

    def _weights(self, evenness: float) -> Floats | Mask | None:
        """The method's weights of the base rows, evened out. Outliers get no extra weight."""
        if self.weights is None or evenness == 1:
            return None
        outliers = self.shape.outliers if self.shape else np.zeros(len(self.weights), bool)
        if not evenness and not self.weights[outliers].any():
            return self.weights
        weights = (1 - evenness) * self.weights / self.weights.mean() + evenness
        excess = (weights[outliers] - 1).clip(0).sum()
        others = max((~outliers).sum(), 1)
        return np.asarray(np.where(outliers, weights.clip(max=1), weights + excess / others))

    def _shrinks_outliers(self, attempt: Attempt) -> bool:
        if attempt.last_pass is not LastPass.OUTLIERS or not self.count % len(self.minority):
            return False
        return bool(self.shape and self.shape.dominant.any())

    def _postprocessor(
        self, attempt: Attempt, base_order: Positions, random: np.random.Generator
    ) -> Postprocessor:
        scaler = self.minority.dataset.scaler
        values = self.minority.rows.values
        if self.shape:
            shrinks = self._shrinks_outliers(attempt)
            return self.shape.restorer(self.count, base_order, attempt.noise_scale, shrinks, random)
        if not is_sparse(values):
            least = np.fmin.reduce(values)
            constant = least == np.fmax.reduce(values)
            low = np.where(constant, least, scaler.low)
            high = np.where(constant, least, scaler.high)
            to_values = self.plan.to_values or partial(scaler.expanded, real=values)
            return Rounding(low, high, scaler.whole, to_values)
        if not self.constraints:
            return Rounding(scaler.low, scaler.high, scaler.whole, None)
        restorer = SparseRestorer(self.minority.values)
        if attempt.noise_scale:
            return restorer
        uses = np.bincount(np.resize(base_order, self.count), minlength=len(self.minority))
        return restorer.centred(uses, scaler)

    def notes(self, number: int) -> list[str]:
        """Tell the user how the chosen attempt departs from the method."""
        attempt = attempt_number(number)
        changes = []
        if attempt.evenness and self.weights is not None:
            changes.append(f"its base rows are used more evenly than {self.minority.settings.method} would")
        if self.shape and attempt.noise_scale < 0.5:
            changes.append("its synthetic rows are drawn closer to the real ones")
        if self._shrinks_outliers(attempt):
            changes.append("one copy of each extreme value is less extreme")
        if not changes:
            return self.minority.notes
        name = self.minority.dataset.classes[self.minority.label]
        return [*self.minority.notes, f"Class {name!r}: {' and '.join(changes)}, to pass the check."]
