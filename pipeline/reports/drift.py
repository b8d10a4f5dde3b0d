"""Show drift in the terminal and on a page."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._utils.arrays import Floats
from ..checks.drift import MIN_ROWS_FOR_DRIFT
from ..checks.drift.evidence import ColumnChange
from ..errors import listing
from ..statistics.column_profile import TYPICAL
from ..steps.drift import JUDGED_ROWS, Drift
from .histograms import bars, histogram
from .templates import fill_template
from .terminal import format_table, printable

CHARTS = 12
MOST_FINDINGS = 20
NAMED_COLUMNS = 4  # that were not judged, in the headline


def drift_charts(drift: Drift) -> list[dict[str, Any]]:
    """Draw both distributions of the columns that drifted, and then of those that differ most."""
    drifted = drift.report["drifted"]
    distances = {item["column"]: item["distance"] for item in drift.report["columns"]}
    names = [name for name in dict.fromkeys([*drifted, *distances]) if name in distances]
    charts = []
    for name in [name for name in names if drift.columns[name].old.values][:CHARTS]:
        column = drift.columns[name]
        picture = _numbers(column) if column.old.is_number else _levels(column)
        charts.append(
            {"column": str(name), "distance": distances[name], "drifted": name in drifted, **picture}
        )
    return charts


def _numbers(column: ColumnChange) -> dict[str, Any]:
    finite = column.ordered[np.isfinite(column.ordered)]
    whole = all(value % 1 == 0 for value in column.old.values) and not (finite % 1).any()

    def with_missing(values: Floats, present: float) -> Floats:
        """As many evenly spaced values as stand for a column, of which its share are missing."""
        size = round(TYPICAL * present)
        chosen = values[np.linspace(0, len(values) - 1, size).round().astype(int)]
        return np.append(chosen.round() if whole else chosen, np.full(TYPICAL - size, np.nan))

    old = with_missing(column.old.typical(), column.old.present / (column.old.present + column.old.missing))
    return histogram(old, with_missing(finite, len(finite) / len(column.cells)), whole)


def _levels(column: ColumnChange) -> dict[str, Any]:
    old, new = column.level_counts()
    counts = np.array([[column.old.missing, *old], [len(column.cells) - new.sum(), *new]])
    return bars(counts / counts.sum(axis=1, keepdims=True), column.levels)


def drift_lines(findings: Iterable[Mapping[str, Any]]) -> list[str]:
    """A line for each of the worst findings."""
    lines = [printable(f"  {item['column']!r}: {item['message']}.") for item in findings]
    more = len(lines) - MOST_FINDINGS
    return lines[:MOST_FINDINGS] + [f"  and {more:,} more."] * (more > 0)


def drift_headline(report: Mapping[str, Any]) -> str:
    """The verdict in one sentence, with the number of new rows and the columns that were not judged."""
    rows = report["rows"]
    what = _counted(len(report["drifted"]), "column") if report["drifted"] else "No column"
    if rows["judged"] == rows["new"]:
        where = f"{report['new']} ({_counted(rows['new'], 'row')})"
    elif rows["judged"]:
        where = f"the {_counted(rows['judged'], 'new row')} of {report['new']}"
    else:
        where = f"{report['new']}, which has no new rows"
    skipped = [item["column"] for item in report["not_judged"]]
    ending = f"; not judged: {listing(skipped, NAMED_COLUMNS)}" if skipped else ""
    reference = f"{report['reference']} ({_counted(rows['reference'], 'row')})"
    return printable(f"{what} drifted from {reference} to {where}{ending}.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def drift_notes(report: Mapping[str, Any]) -> list[str]:
    """Sentences on the rows, on what changed without counting as drift, and on what was not judged."""
    notes = _row_notes(report["rows"])
    if report["moving"]:
        notes.append(f"Moved with time, as within the reference: {listing(report['moving'])}.")
    by_reason: dict[str, list[Any]] = {}
    for item in report["not_judged"]:
        by_reason.setdefault(item["reason"], []).append(item["column"])
    notes += [
        f"Not judged, as {reason}: {listing(names, MOST_FINDINGS)}." for reason, names in by_reason.items()
    ]
    notes += [
        f"In {name!r}, {_counted(count, 'cell')} cannot be read as in the reference, and count as missing."
        for name, count in report["unreadable"].items()
    ]
    return list(map(printable, notes))


def _row_notes(rows: Mapping[str, Any]) -> list[str]:
    notes = []
    if rows["unchanged"] is None:
        notes.append(
            "The rows are too alike to tell which are new, so all were judged. An ID column would tell."
        )
    elif rows["changed"] or rows["removed"]:
        notes.append(
            f"Rows of the reference: {rows['unchanged']:,} unchanged, {rows['changed']:,} changed, "
            f"{rows['removed']:,} removed."
        )
    if rows["judged"] > JUDGED_ROWS:
        notes.append(f"The figures are those of a random {JUDGED_ROWS:,} of the new rows.")
    if 0 < min(rows["reference"], rows["judged"]) < MIN_ROWS_FOR_DRIFT:
        notes.append(
            f"With fewer than {MIN_ROWS_FOR_DRIFT} rows, only the grossest changes can be told from chance."
        )
    return notes


def format_drift(report: Mapping[str, Any]) -> str:
    """The report for the terminal."""
    lines = [drift_headline(report), *drift_lines(report["findings"]), *drift_notes(report)]
    for key in ("settings", "counts"):
        if changes := report.get(key):
            rows = [[item["name"], item["reference"], item["new"]] for item in changes]
            lines += ["", *format_table([f"changed {key}", "reference", "new"], rows)]
    return "\n".join(lines)


def render_drift(report: Mapping[str, Any], drift: Drift) -> str:
    """Fill in the page of `steelyard diff`."""
    return fill_template("diff.html", report["new"], drift=drift_section(report, drift_charts(drift)))


def drift_section(report: Mapping[str, Any], charts: list[dict[str, Any]]) -> dict[str, Any]:
    """What drift.html shows."""
    return {**report, "headline": drift_headline(report), "notes": drift_notes(report), "charts": charts}
