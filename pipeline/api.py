"""`steelyard.balance`: the pipeline's steps on a table in memory."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from . import threads
from .blocks.frames import Frames, collect, join
from .errors import DataError, SettingsError
from .settings import SECTION_OF, Settings
from .steps.lineage import lineage, set_aside_rows
from .steps.run import Outcome, run
from .tables.files.parquet import to_frame
from .tables.opening import Input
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


def balance(table: Any, target: Any, **settings: Any) -> Result:
    """Validate, clean, oversample and check a DataFrame, or the file at a path.

    Keywords are the settings of params.yaml without their sections, such as `method`, `ratio`, `overlap`,
    `restore`, `enforce` and `seed`. `schema` may also be a pandera object, and `test_table` a DataFrame.
    Raises a SteelyardError for bad settings, invalid data, or a failed check.
    """
    schema, test = settings.pop("schema", None), settings.pop("test_table", None)
    if unused := [name for name in settings if name == "input" or SECTION_OF.get(name) == "train"]:
        raise SettingsError(f"{unused[0]!r} is a setting of the stages, and has no effect on balance().")
    chosen = Settings().standalone().changed(target=target, **settings)
    if chosen.run.engine != "local":
        raise SettingsError(
            "balance() returns a table in memory. Use `steelyard balance --engine dask` instead."
        )
    with threads.limit(chosen.run.threads):
        loaded = None if schema is None else load_schema(schema)
        outcome = run(_input(table), chosen, loaded, test=None if test is None else _input(test))
        if chosen.check.enforce:
            outcome.fidelity.enforce()
        return Result(_frame(outcome.table), outcome)


def _input(table: Any) -> Input:
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if isinstance(table, pd.DataFrame):
        return table
    import narwhals as nw

    if isinstance(wrapped := nw.from_native(table, pass_through=True), nw.DataFrame):
        return to_frame(wrapped.to_arrow())  # to_pandas would round integers that have gaps
    raise DataError(
        f"balance() takes a DataFrame or a path, not {type(table).__name__}. For arrays, use Balancer."
    )


def _frame(table: Frames) -> pd.DataFrame:
    return collect(table) if table.held is None else table.held.copy(deep=False)
