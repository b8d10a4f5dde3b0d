"""Check: measure the balanced table against the training rows as they came, and validate it again."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import FidelityError
from ..fidelity.distributions import Distribution, compare_distributions
from ..fidelity.moments import Moments, added, measure
from ..fidelity.verdict import Verdict, judge, judge_rules
from ..fidelity.wording import advice, failure_message, problems
from ..rules.breaches import find_breaches
from ..rules.kinds import Rule
from ..rules.learning import learn_rules
from ..settings import Settings
from ..space.source import Source
from ..space.transform import Transform
from ..tables.checks import against_schema
from .oversample import Balanced, named_as_numeric
from .validate import refuse

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


@dataclass(frozen=True)
class Fidelity:
    classes: list[Any]
    columns: list[Any]  # the names of the measured columns, numbers first
    original: list[Moments]
    final: list[Moments]
    distributions: list[Distribution]
    rules: list[Rule]
    formulas: list[str]  # each rule in words
    steps: dict[str, Verdict]  # in the order they happened; the last is the verdict
    advice: str = ""

    @property
    def verdict(self) -> Verdict:
        return list(self.steps.values())[-1]

    @property
    def problems(self) -> list[str]:
        return problems(self.verdict, self.classes, self.columns, self.formulas)

    def enforce(self) -> None:
        if not self.verdict.passed:
            raise FidelityError(failure_message(self.problems, self.advice))


def check(balanced: Balanced, settings: Settings) -> Fidelity:
    real, synthetic, deleted = balanced.training.source, balanced.added, balanced.deletions.rows
    size = len(real.labels)
    lost, added_rows = deleted[deleted < size], synthetic.without(deleted[deleted >= size] - size)

    def plus(moments: list[Moments], rows: Source) -> list[Moments]:
        return added(moments, measure(rows)) if rows.counts.any() else moments

    original, kept = measure(real), measure(real.without(lost))
    after = settings.clean.overlap == "after"
    first, last = (
        ("after oversampling", "after deletion") if after else ("after deletion", "after oversampling")
    )
    final = FinalTable(balanced.grown.without(deleted), plus(kept, added_rows), added_rows)
    fidelity = compare_with_real(real, final, balanced.training.transform, settings, last)
    halfway = judge(original, plus(original, synthetic) if after else kept, settings.check)
    deleting_fails = not judge(original, kept, settings.check).passed
    return replace(fidelity, steps={first: halfway} | fidelity.steps, advice=advice(settings, deleting_fails))


class FinalTable(NamedTuple):
    rows: Source
    moments: list[Moments]
    new: Source  # those of the rows that may not be real, and so may break a rule


def compare_with_real(
    real: Source, final: FinalTable, transform: Transform, settings: Settings, step: str
) -> Fidelity:
    """The verdict on a balanced table, whichever tool made it."""
    changed = np.flatnonzero(final.new.counts).tolist()
    rules = learn_rules(real, changed) if settings.oversample.learn_rules else []
    breaches = find_breaches(final.new, rules).counts
    stepped = ~named_as_numeric(transform, settings)
    distributions = compare_distributions(real, final.rows, settings.check, stepped, final.new.counts > 0)
    verdict = judge(
        measure(real),
        final.moments,
        settings.check,
        dict(enumerate(distributions)),
        judge_rules(rules, breaches, real.counts, final.rows.counts, settings.check),
    )
    return Fidelity(
        list(real.classes),
        [item.name for item in transform.measured],
        measure(real),
        final.moments,
        distributions,
        rules,
        [rule.describe(transform.measured) for rule in rules],
        {step: verdict},
    )


def revalidate(balanced: Balanced, schema: "Schema | None") -> None:
    """The balanced table must pass the input's schema, its IDs aside, which synthetic rows lack."""
    if schema:
        failures = against_schema(balanced.table, schema, balanced.training.transform.named("id"))
        remedy = "If a key must be unique, list one of its columns under `id`; else loosen the rule."
        refuse(failures, "The balanced table", remedy)
