"""`steelyard.diff`: find the columns that have drifted between two tables or releases."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

from .._utils.locations import as_location
from .._utils.threads import limit as thread_limit
from ..io.open_table import TableLike
from ..releases.comparing import compare_sides, open_side
from ..releases.loading import Release
from ..reports.drift import drift_headline, format_drift, render_drift
from ..reports.templates import for_notebook
from ..reports.writing import write_report
from ..steps.drift import Drift
from .keywords import ColumnName, ColumnNames, checks_keywords, documents_settings, settings_from_keywords


@dataclass(frozen=True, repr=False)
class Difference:
    """The outcome of `steelyard.diff`. Printing it shows what the command prints.

    Attributes
    ----------
    drifted : list
        The names of the columns that drifted, the worst first. The target may be one of them.
    report : dict
        Everything that `steelyard diff --json` prints: the `findings` in words, and each column's distance.
    """

    drifted: list[Any]
    report: dict[str, Any]
    _drift: Drift

    def save_report(self, path: str | PathLike[str]) -> None:
        """Save the findings. A notebook shows the same page when it displays them.

        Parameters
        ----------
        path : str or path
            The file to write, ending in .html for a page, .md for Markdown or .json for the data.
        """
        write_report(self.report, lambda: render_drift(self.report, self._drift), as_location(path), "drift")

    def _repr_html_(self) -> str:
        return for_notebook(drift_headline(self.report), render_drift(self.report, self._drift))

    def __repr__(self) -> str:
        return format_drift(self.report)


@documents_settings
@checks_keywords
def diff(
    reference: TableLike | Release,
    new: TableLike | Release,
    target: ColumnName | None = None,
    *,
    categorical: ColumnNames = (),
    id: ColumnNames = (),
    carried: ColumnNames = (),
    group: ColumnName | None = None,
    entity: ColumnNames | None = None,
    time: ColumnName | None = None,
    encoding: str | None = None,
    header: bool = True,
    threads: int | None = None,
) -> Difference:
    """Name the columns that have drifted, and say how.

    The rows that are new since the reference are judged. A column has drifted if it shows a fault or a large
    shift, beyond chance and beyond what it did within the reference.

    Parameters
    ----------
    reference, new : DataFrame, path or Release
        Two tables or releases. A release stands for its whole input.
    target : str or int, default=None
        The column that holds the class, if any. A release knows its own. The new rows may lack it.
    group : str or int, default=None
        A column that names someone with several rows, such as a patient. Evidence is counted in groups.
    time : str or int, default=None
        The column that orders the rows. None takes a date column, or the order of the table.
    {settings}

    Returns
    -------
    Difference

    Examples
    --------
    >>> import pandas as pd, steelyard
    >>> table = pd.read_csv("data/hypothyroid.csv")
    >>> old, new = table[::2], table[1::2]
    >>> steelyard.diff(old, new.assign(age=new["age"] * 12), "label").drifted
    ['age']
    """
    keywords = {name: value for name, value in locals().items() if name not in ("reference", "new")}
    settings = settings_from_keywords(keywords)
    with thread_limit(settings.run.threads):
        drift, report = compare_sides(open_side(reference), open_side(new), settings)
    return Difference(report["drifted"], report, drift)
