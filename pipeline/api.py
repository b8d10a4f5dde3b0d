"""`steelyard.balance`: the pipeline's steps on a table in memory."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from . import threads
from .blocks.frames import Frames, collect, join
from .errors import SettingsError
from .settings import Settings, check_usable
from .steps.lineage import lineage, set_aside_rows
from .steps.run import Outcome, run
from .tables.opening import as_input
from .tables.schemas.load import load_schema


@dataclass(frozen=True)
class Result:
    """A balanced table. Its lineage and report are worked out when first read."""

    table: pd.DataFrame
    outcome: Outcome = field(repr=False)

    @cached_property
    def test(self) -> pd.DataFrame | None:
        """The held-out rows, if `test_size` or `test_table` asked for any."""
        return _frame(self.outcome.test) if self.outcome.balanced.training.split.test_counts else None

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """A line for each row of `table`, in order, then one for each input row that is not in it."""
        with threads.limit(self.outcome.settings.run.threads):
            return join(lineage(self.outcome.balanced, self.outcome.settings))

    @cached_property
    def report(self) -> dict[str, Any]:
        """The verdict, counts and measurements, as JSON-ready data."""
        from .reports.facts import report

        with threads.limit(self.outcome.settings.run.threads):
            return report(self.outcome)

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """The invalid rows that `set_aside` let through, with their reasons."""
        return set_aside_rows(self.outcome.balanced.training.data)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the five results, and not the means of working them out."""
        return {name: getattr(self, name) for name in ("table", "test", "lineage", "report", "set_aside")}


def balance(table: Any, target: Any, **settings: Any) -> Result:
    """Validate, clean, oversample and check a DataFrame, or the file at a path.

    Keywords are the settings of params.yaml without their sections, such as `method`, `ratio`, `overlap`,
    `restore`, `enforce` and `seed`. `schema` may also be a pandera object, and `test_table` a DataFrame.
    Raises a SteelyardError for bad settings, invalid data, or a failed check.
    """
    schema, test = settings.pop("schema", None), settings.pop("test_table", None)
    check_usable(settings, "balance()", without=("version", "input", "train"))
    chosen = Settings().standalone().changed(target=target, **settings)
    if chosen.run.engine != "local":
        raise SettingsError(
            "balance() returns a table in memory. Use `steelyard balance --engine dask` instead."
        )
    with threads.limit(chosen.run.threads):
        loaded = None if schema is None else load_schema(schema)
        outcome = run(as_input(table), chosen, loaded, test=None if test is None else as_input(test))
        if chosen.check.enforce:
            outcome.fidelity.enforce()
        return Result(_frame(outcome.table), outcome)


def _frame(table: Frames) -> pd.DataFrame:
    return collect(table) if table.held is None else table.held.copy(deep=False)
