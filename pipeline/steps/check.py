"""The check step: compare the balanced table with the training rows as they were before any deletion."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Mask, Positions
from ..blocks.frames import Frames, read_column
from ..checks.distributions import Distribution, compare_distributions
from ..checks.messages import describe_problems, failure_message, suggest_changes
from ..checks.verdict import Verdict, evaluate_fidelity, evaluate_rules
from ..errors import FidelityError, listing
from ..io.kinds import number_columns
from ..io.open_table import Input, name_of
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.transform import Transform, fit_transform
from ..settings import Settings
from ..statistics.moments import Moments, add_by_class, class_moments
from ..statistics.rules.enforcing import count_new_violations
from ..statistics.rules.kinds import Rule
from ..statistics.rules.learning import learn_rules
from ..validation.identity import row_hashes
from ..validation.labels import distinct_values, sort_values
from ..validation.roles import NUMBERS, named_roles
from ..validation.validated import Validated
from .oversample import named_as_numeric
from .split import read_like


@dataclass(frozen=True)
class Fidelity:
    """Everything that the check measured."""

    classes: list[Any]
    transform: Transform
    original: list[Moments]
    final: list[Moments]
    distributions: list[Distribution]
    rules: list[Rule]
    steps: dict[str, Verdict]  # in the order in which they happened; the last one decides
    advice: str = ""

    @property
    def columns(self) -> list[Any]:
        """The names of the measured columns, numbers first."""
        return [item.name for item in self.transform.measured]

    @property
    def formulas(self) -> list[str]:
        """Each rule in words."""
        return [rule.describe(self.transform.measured) for rule in self.rules]

    @property
    def verdict(self) -> Verdict:
        """The verdict on the final table."""
        return list(self.steps.values())[-1]

    @property
    def problems(self) -> list[str]:
        """A line for each failed measurement."""
        return describe_problems(self.verdict, self.classes, self.columns, self.formulas)

    def enforce(self) -> None:
        """Raise FidelityError unless the table passed."""
        if not self.verdict.passed:
            raise FidelityError(failure_message(self.problems, self.advice))


def check(
    real: EncodedDataset,
    synthetic: EncodedDataset,
    deleted: Positions,
    transform: Transform,
    settings: Settings,
) -> Fidelity:
    """Measure the table after deletion and after oversampling, in the order in which those happened."""
    size = len(real.labels)
    lost = deleted[deleted < size]
    added_rows = synthetic.without(deleted[deleted >= size] - size)

    def plus(moments: list[Moments], rows: EncodedDataset) -> list[Moments]:
        return add_by_class(moments, class_moments(rows)) if rows.counts.any() else moments

    original = class_moments(real)
    kept = class_moments(real.without(lost))
    after = settings.clean.overlap == "after"
    first, last = ("after deletion", "after oversampling")[:: -1 if after else 1]
    final = FinalTable(real.extended(synthetic).without(deleted), plus(kept, added_rows), added_rows)
    fidelity = compare_with_real(real, final, transform, settings, last)
    deleting = evaluate_fidelity(original, kept, settings.check)
    halfway = evaluate_fidelity(original, plus(original, synthetic), settings.check) if after else deleting
    return replace(
        fidelity,
        steps={first: halfway} | fidelity.steps,
        advice=suggest_changes(settings, not deleting.passed),
    )


class FinalTable(NamedTuple):
    """A balanced table, as `compare_with_real` needs it."""

    rows: EncodedDataset
    moments: list[Moments]
    new: EncodedDataset  # those of the rows that may not be real, and so may break a rule


def compare_with_real(
    real: EncodedDataset, final: FinalTable, transform: Transform, settings: Settings, step: str
) -> Fidelity:
    """Measure a balanced table against the real rows, whichever tool made it."""
    changed = np.flatnonzero(final.new.counts).tolist()
    rules = learn_rules(real, changed) if settings.oversample.learn_rules else []
    violations = count_new_violations(real, final.new, rules)
    stepped = ~named_as_numeric(transform, settings)
    distributions = compare_distributions(real, final.rows, settings.check, stepped, final.new.counts > 0)
    broken = evaluate_rules(rules, violations, real.counts, final.rows.counts, settings.check)
    original = class_moments(real)
    verdict = evaluate_fidelity(
        original, final.moments, settings.check, dict(enumerate(distributions)), broken
    )
    return Fidelity(
        list(real.classes), transform, original, final.moments, distributions, rules, {step: verdict}
    )


# Check the fidelity of a table that another tool balanced.


@dataclass(frozen=True)
class ExternalCheck:
    """The original and the balanced table, with what the check measured."""

    data: Validated
    original: EncodedDataset
    balanced: EncodedDataset
    fidelity: Fidelity
    table: Frames  # the balanced one

    def new_rows(self) -> Mask:
        """Which rows the tool added: all those beyond as many copies of each as the original table has."""
        names = [*self.fidelity.transform.features, self.data.target]
        had, has = (pd.Series(row_hashes(table, names)) for table in (self.data.table, self.table))
        return np.asarray(has.groupby(has).cumcount() >= has.map(had.value_counts()).fillna(0))


def check_external(data: Validated, other: Input, settings: Settings) -> ExternalCheck:
    """Read the balanced table and measure it.

    Flags count as numbers, as other tools put fractions in them.
    """
    declared = {str(name) for name, role in named_roles(settings) if role == "categorical"}
    numbers = set(number_columns(data.table.first))
    flags = [name for name in data.named("categorical") if name in numbers and str(name) not in declared]
    data = replace(data, roles=data.roles | dict.fromkeys(flags, "numeric"))
    table, labels = read_like(other, data, None, data.named(*NUMBERS, "categorical", "target"))
    if missing := [name for label, name in enumerate(data.classes) if label not in labels]:
        raise FidelityError(
            f"The fidelity check failed: {name_of(other)} has no rows of class {listing(missing)}."
        )
    transform = _with_levels_of(table, fit_transform(data.table, data.roles, data.labels >= 0, data.ranges))
    real = EncodedDataset(data.table.view(transform.encode), transform.scaler, data.labels, data.classes)
    now = EncodedDataset(table.view(transform.encode), transform.scaler, labels, data.classes)
    fidelity = compare_with_real(
        real, FinalTable(now, class_moments(now), now), transform, settings, "after balancing"
    )
    return ExternalCheck(data, real, now, fidelity, table)


def _with_levels_of(table: Frames, transform: Transform) -> Transform:
    """Add the categories that the other tool invented to the transform."""
    columns = []
    for item in transform.columns:
        if item.levels is not None:
            new = distinct_values(read_column(table, item.name)) - {None, *item.levels}
            item = replace(item, levels=[*item.levels, *sort_values(new)])
        columns.append(item)
    return Transform(tuple(columns))
