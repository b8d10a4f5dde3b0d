"""What `steelyard.balance` returns."""

from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.locations import as_location
from ..blocks.frames import concat_frames, to_memory
from ..io.other_frames import Frame, is_polars, like_input, to_polars
from ..reports.page import render
from ..reports.templates import for_notebook
from ..reports.writing import write_report
from ..selection import choose_method
from ..steps.lineage import lineage
from ..steps.run import Run
from ..validation.table_checks import set_aside_rows


class Result:
    """A balanced table, with its test rows, lineage and report.

    The tables are Polars DataFrames if the input was from Polars, and otherwise pandas ones. All but `table`
    are computed when first read, or when the result is pickled.

    Attributes
    ----------
    table : DataFrame
        The kept real rows, in order and unchanged, then the synthetic ones, unless they were
        shuffled. It has the input's columns.
    test : DataFrame or None
        The held-out real rows, or None if none were asked for.
    validation : DataFrame or None
        Further held-out real rows, for early stopping and calibration, or None if none were asked for.
    lineage : DataFrame
        Where each row of `table` came from, then what became of each input row that is not in it.
    source_index : pandas.Index
        For each row of `table`, the input's index label of the row that it is, or of its base row.
    report : dict
        The verdict, counts and measurements, ready to be saved as JSON.
    set_aside : DataFrame
        The invalid rows that were left out, with their reasons.

    Examples
    --------
    >>> import steelyard
    >>> result = steelyard.balance("data/hypothyroid.csv", "label")
    >>> result.report["verdict"], len(result.table) > result.report["rows"]["input"]
    ('pass', True)
    """

    def __init__(self, run: Run, given: Any = None) -> None:
        self._run = run
        self._polars = given if is_polars(given) else None

    @cached_property
    def table(self) -> Frame:
        """The kept real rows, then the synthetic ones."""
        rows = None if self._polars is None else self._run.source_rows
        return like_input(to_memory(self._run.table), self._polars, rows)

    @cached_property
    def test(self) -> Frame | None:
        """The held-out rows, if `test_size`, `test_from` or `test_table` asked for any."""
        split = self._run.split
        if not split.test_counts:
            return None
        rows = None if split.supplied else np.flatnonzero(split.held_out)
        return like_input(to_memory(self._run.test), self._polars, rows)

    @cached_property
    def validation(self) -> Frame | None:
        """The real rows for early stopping and calibration, if `validation_size` asked for any."""
        rows = np.flatnonzero(self._run.split.validation)
        return like_input(to_memory(self._run.validation), self._polars, rows) if len(rows) else None

    @cached_property
    def lineage(self) -> Frame:
        """A line for each row of `table`, in order, then one for each input row that is not in it."""
        with threads.limit(self._run.settings.run.threads):
            return self._in_same_library(concat_frames(lineage(self._run)))

    @cached_property
    def source_index(self) -> "pd.Index[Any]":
        """For each row of `table`, the input's index label of the row that it is, or of its base row."""
        with threads.limit(self._run.settings.run.threads):
            rows = self._run.source_rows
            source = self._run.source
        return source.index[rows] if isinstance(source, pd.DataFrame) else pd.Index(rows)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The verdict, counts and measurements, ready to be saved as JSON."""
        from ..reports.report import build_report

        with threads.limit(self._run.settings.run.threads):
            return build_report(self._run)

    @cached_property
    def set_aside(self) -> Frame:
        """The invalid rows that `set_aside` left out, with their reasons."""
        return self._in_same_library(set_aside_rows(self._run.data.table, self._run.data.failures))

    def _in_same_library(self, frame: pd.DataFrame) -> Frame:
        return frame if self._polars is None else to_polars(frame)

    def __repr__(self) -> str:
        return f"Result(table of {len(self.table):,} rows and {self.table.shape[1]:,} columns)"

    def save_report(self, path: str | PathLike[str]) -> None:
        """Save the report. A notebook shows the same page when it displays the result.

        Parameters
        ----------
        path : str or path
            The file to write, ending in .html for a page, .md for Markdown or .json for the data.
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
