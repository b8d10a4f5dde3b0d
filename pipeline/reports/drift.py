"""Show drift in the terminal and on a page."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._utils.arrays import Floats
from ..checks.drift import FEWEST_ROWS
from ..errors import listing
from ..statistics.profile import TYPICAL, ColumnProfile
from ..steps.drift import Drift
from ..validation.roles import NUMBERS
from .histograms import bars, histogram
from .page import fill_template
from .terminal import format_table, printable

CHARTS = 12
MOST_FINDINGS = 20


def drift_charts(drift: Drift) -> list[dict[str, Any]]:
    """Draw both distributions of the columns that drifted, and then of those that differ most."""
    distances = {item["column"]: item["distance"] for item in drift.report["columns"]}
    charts: list[dict[str, Any]] = []
    for name in dict.fromkeys([*drift.report["drifted"], *distances]):
        if name in distances and drift.old.columns[name].values and len(charts) < CHARTS:
            old, new = drift.old.columns[name], drift.new.columns[name]
            picture = _numbers(old, new) if old.role in NUMBERS else _levels(old, new)
            facts = {"distance": distances[name], "drifted": name in drift.report["drifted"]}
            charts.append({"column": str(name), **facts, **picture})
    return charts


def _numbers(old: ColumnProfile, new: ColumnProfile) -> dict[str, Any]:
    def with_missing(column: ColumnProfile) -> Floats:
        values = column.typical()
        size = round(TYPICAL * column.present / (column.present + column.missing))
        chosen = values[np.linspace(0, len(values) - 1, size).round().astype(int)]
        return np.append(chosen.round() if whole else chosen, np.full(TYPICAL - size, np.nan))

    whole = all(value % 1 == 0 for value in (*old.values, *new.values))
    return histogram(with_missing(old), with_missing(new), whole)


def _levels(old: ColumnProfile, new: ColumnProfile) -> dict[str, Any]:
    levels = list({**old.exact_counts, **new.exact_counts})
    counts = np.array([[c.missing, *(c.exact_counts.get(level, 0) for level in levels)] for c in (old, new)])
    return bars(counts / counts.sum(axis=1, keepdims=True), levels)


def drift_lines(findings: Iterable[Mapping[str, Any]]) -> list[str]:
    """A line for each of the worst findings."""
    lines = [printable(f"  {item['column']!r}: {item['message']}.") for item in findings]
    more = len(lines) - MOST_FINDINGS
    return lines[:MOST_FINDINGS] + [f"  and {more:,} more."] * (more > 0)


def drift_headline(report: Mapping[str, Any]) -> str:
    """One sentence on how many columns drifted."""
    count, rows = len(report["drifted"]), report["rows"]
    what = f"{count:,} column{'s' * (count > 1)}" if count else "No column"
    return printable(
        f"{what} drifted from {report['reference']} ({rows['reference']:,} rows) to {report['new']} "
        f"({rows['new']:,} rows)."
    )


def drift_notes(report: Mapping[str, Any]) -> list[str]:
    """Sentences on what changed without counting as drift."""
    notes = [f"Not in the reference, so not compared: {listing(report['added'])}."] * bool(report["added"])
    notes += [
        f"Column {name!r} has {count:,} cells that cannot be read as in the reference. They count as missing."
        for name, count in report.get("unreadable", {}).items()
    ]
    if min(report["rows"].values()) < FEWEST_ROWS:
        notes.append(
            f"With fewer than {FEWEST_ROWS} rows, only the grossest changes can be told from chance."
        )
    return list(map(printable, notes))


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
