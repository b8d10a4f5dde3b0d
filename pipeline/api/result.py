"""What `steelyard.balance` returns."""

from functools import cached_property
from os import PathLike
from typing import Any

import pandas as pd

from .._utils import threads
from .._utils.locations import as_location
from ..blocks.frames import concat_frames, to_memory
from ..reports.page import for_notebook, render
from ..reports.writing import write_report
from ..selection import choose_method
from ..steps.lineage import lineage
from ..steps.run import Run
from ..validation.set_aside import set_aside_rows


class Result:
    """A balanced table, with its test rows, lineage and report.

    All but `table` are computed when first read, or when the result is pickled.

    Attributes
    ----------
    table : pandas.DataFrame
        The kept real rows, in order and unchanged, then the synthetic ones, unless they were
        shuffled. It has the input's columns.
    test : pandas.DataFrame or None
        The held-out real rows, or None if none were asked for.
    validation : pandas.DataFrame or None
        Further held-out real rows, for early stopping and calibration, or None if none were asked for.
    lineage : pandas.DataFrame
        Where each row of `table` came from, then what became of each input row that is not in it.
    source_index : pandas.Index
        For each row of `table`, the input's index label of the row that it is, or of its base row.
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
    def validation(self) -> pd.DataFrame | None:
        """The real rows for early stopping and calibration, if `validation_size` asked for any."""
        return to_memory(self._run.validation) if self._run.split.validation.any() else None

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """A line for each row of `table`, in order, then one for each input row that is not in it."""
        with threads.limit(self._run.settings.run.threads):
            return concat_frames(lineage(self._run))

    @cached_property
    def source_index(self) -> "pd.Index[Any]":
        """For each row of `table`, the input's index label of the row that it is, or of its base row."""
        with threads.limit(self._run.settings.run.threads):
            rows, source = self._run.source_rows, self._run.source
        return source.index[rows] if isinstance(source, pd.DataFrame) else pd.Index(rows)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The verdict, counts and measurements, ready to be saved as JSON."""
        from ..reports.report import build_report

        with threads.limit(self._run.settings.run.threads):
            return build_report(self._run)

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        """The invalid rows that `set_aside` left out, with their reasons."""
        return set_aside_rows(self._run.data.table, self._run.data.failures)

    def __repr__(self) -> str:
        return f"Result(table of {len(self.table):,} rows and {self.table.shape[1]:,} columns)"

    def save_report(self, path: str | PathLike[str]) -> None:
        """Save the report. A notebook shows the same page when it displays the result.

        Parameters
        ----------
        path : str or path
            The file to write, ending in .html for a page or in .json for the data.
        """
        write_report(self.report, lambda: self._page, as_location(path))

    @cached_property
    def _page(self) -> str:
        from ..reports.views import views_of

        with threads.limit(self._run.settings.run.threads):
            return render(self.report, views_of(self._run))

    def _repr_html_(self) -> str:
        verdict = "passed" if self.report["passed"] else "failed"
        return for_notebook(f"Fidelity check {verdict}: {len(self.table):,} rows.", self._page)

    def __getstate__(self) -> dict[str, Any]:
        names = ("table", "test", "validation", "lineage", "source_index", "report", "set_aside", "_page")
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"validation": None} | state)  # which versions up to 0.2.0 did not have


def run_to_end(run: Run) -> Run:
    """Run every step, and raise FidelityError if the check is enforced and fails."""
    with threads.limit(run.settings.run.threads):
        choose_method(run).complete()
        if run.settings.check.enforce:
            run.fidelity.enforce()
    return run
