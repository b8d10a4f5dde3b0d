"""What `steelyard.balance` returns."""

from functools import cached_property
from typing import Any

import pandas as pd

from .._utils import threads
from ..blocks.frames import concat_frames, to_memory
from ..selection import choose_method
from ..steps.lineage import lineage, set_aside_rows
from ..steps.run import Run


class Result:
    """A balanced table, with its test rows, lineage and report.

    All but `table` are computed when first read, or when the result is pickled.

    Attributes
    ----------
    table : pandas.DataFrame
        The kept real rows, in order and unchanged, then the synthetic ones. It has the input's columns.
    test : pandas.DataFrame or None
        The held-out real rows, or None if none were asked for.
    lineage : pandas.DataFrame
        Where each row of `table` came from, then what became of each input row that is not in it.
    report : dict
        The verdict, counts and measurements, ready to be saved as JSON.
    set_aside : pandas.DataFrame
        The invalid rows that were left out, with their reasons.

    Examples
    --------
    >>> import steelyard
    >>> result = steelyard.balance("data/hypothyroid.csv", "label")
    >>> result.report["verdict"], len(result.table) > result.report["rows"]["input"]
    ('pass', True)
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def table(self) -> pd.DataFrame:
        """The kept real rows, then the synthetic ones."""
        return to_memory(self._run.table)

    @cached_property
    def test(self) -> pd.DataFrame | None:
        """The held-out rows, if `test_size` or `test_table` asked for any."""
        return to_memory(self._run.test) if self._run.split.test_counts else None

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """A line for each row of `table`, in order, then one for each input row that is not in it."""
        with threads.limit(self._run.settings.run.threads):
            return concat_frames(lineage(self._run))

    @cached_property
    def report(self) -> dict[str, Any]:
        """The verdict, counts and measurements, ready to be saved as JSON."""
        from ..reports.report import build_report

        with threads.limit(self._run.settings.run.threads):
            return build_report(self._run)

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """The invalid rows that `set_aside` left out, with their reasons."""
        return set_aside_rows(self._run.data)

    def __repr__(self) -> str:
        return f"Result(table of {len(self.table):,} rows and {self.table.shape[1]:,} columns)"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("table", "test", "lineage", "report", "set_aside")}


def run_to_end(run: Run) -> Run:
    """Run every step, and raise FidelityError if the check is enforced and fails."""
    with threads.limit(run.settings.run.threads):
        choose_method(run).complete()
        if run.settings.check.enforce:
            run.fidelity.enforce()
    return run
