"""Check: measure the balanced table against the training rows as they came, and validate it again."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..arrays import Positions
from ..errors import FidelityError
from ..fidelity.moments import Moments, added, measure
from ..fidelity.verdict import Verdict, judge
from ..fidelity.wording import advice, failure_message, problems
from ..settings import Settings
from ..space.source import Source
from ..tables.checks import against_schema
from .oversample import Balanced
from .validate import refuse

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


@dataclass(frozen=True)
class Fidelity:
    classes: list[Any]
    original: list[Moments]
    final: list[Moments]
    steps: dict[str, Verdict]  # in the order they happened; the last is the verdict
    advice: str = ""

    @property
    def verdict(self) -> Verdict:
        return list(self.steps.values())[-1]

    @property
    def problems(self) -> list[str]:
        return problems(self.verdict, self.classes)

    def enforce(self) -> None:
        if not self.verdict.passed:
            raise FidelityError(failure_message(self.problems, self.advice))


def check(balanced: Balanced, settings: Settings) -> Fidelity:
    real, blocks = balanced.training.source, balanced.synthetic.view(balanced.training.transform.encode)
    return measured(
        real, replace(real, blocks=blocks, labels=balanced.labels), balanced.deletions.rows, settings
    )


def measured(real: Source, synthetic: Source, deleted: Positions, settings: Settings) -> Fidelity:
    """`deleted` counts on from the real rows into the synthetic ones."""
    size = len(real.labels)
    lost, discarded = deleted[deleted < size], deleted[deleted >= size] - size

    def plus(moments: list[Moments], rows: Source) -> list[Moments]:
        return added(moments, measure(rows)) if rows.counts.any() else moments

    original, kept = measure(real), measure(real.without(lost))
    final = plus(kept, synthetic.without(discarded))
    if settings.clean.overlap == "after":
        steps = {"after oversampling": plus(original, synthetic), "after deletion": final}
    else:
        steps = {"after deletion": kept, "after oversampling": final}
    verdicts = {step: judge(original, moments, settings.check) for step, moments in steps.items()}
    deleting = not judge(original, kept, settings.check).passed
    return Fidelity(list(real.classes), original, final, verdicts, advice(settings, deleting))


def revalidate(balanced: Balanced, schema: "Schema | None") -> None:
    """The balanced table must pass the input's schema, its IDs aside, which synthetic rows lack."""
    if schema:
        failures = against_schema(balanced.table, schema, balanced.training.transform.named("id"))
        remedy = "If a key must be unique, list one of its columns under `id`; else loosen the rule."
        refuse(failures, "The balanced table", remedy)
