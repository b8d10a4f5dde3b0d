"""The steps in order, in one process: what the command line and the Python API run."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..blocks.frames import Frames
from ..blocks.table import Engine, in_turn
from ..sampling.plan import cleaned
from ..settings import Settings
from ..tables.opening import Input
from .check import Fidelity, check, revalidate
from .normalize import normalize, training_rows
from .oversample import Balanced, Training, oversample, refuse_oversize
from .split import Split, split
from .validate import Validated, validate

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


@dataclass(frozen=True)
class Outcome:
    """A balanced table, which is measured only when someone asks."""

    balanced: Balanced
    settings: Settings

    @cached_property
    def fidelity(self) -> Fidelity:
        return check(self.balanced, self.settings)

    @property
    def table(self) -> Frames:
        return self.in_units(self.balanced.table)

    @property
    def test(self) -> Frames:
        return self.in_units(self.balanced.training.split.test(self.balanced.training.data))

    def in_units(self, table: Frames) -> Frames:
        return (
            table.view(self.balanced.training.transform.normalized)
            if self.settings.release.normalized
            else table
        )


def prepare(data: Validated, held: Split) -> Training:
    transform = normalize(data, held)
    return Training(data, held, transform, training_rows(data, held, transform))


def complete(training: Training, settings: Settings, schema: "Schema | None" = None) -> Outcome:
    """Clean, oversample and validate again. The caller enforces the verdict."""
    refuse_oversize(training, settings)
    balanced = oversample(training, cleaned(training.source, settings.clean, settings.seed), settings, schema)
    revalidate(balanced, schema)
    return Outcome(balanced, settings)


def run(
    table: Input,
    settings: Settings,
    schema: "Schema | None",
    engine: Engine = in_turn,
    test: Input | None = None,
) -> Outcome:
    data = validate(table, settings, schema, engine)
    return complete(prepare(data, split(data, settings, schema, test)), settings, schema)
