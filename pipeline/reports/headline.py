"""What a person must know before trusting a release. The terminal, the page and Markdown all open with it."""

from collections.abc import Mapping
from typing import Any

from .scores import Finding, Scores, findings

Report = Mapping[str, Any]

NOT_ANONYMOUS = "Synthetic rows are not anonymous: they lie close to real rows and share their values."
NO_MODEL = (
    "Passing does not prove that a model gains, and none was trained here. To measure that, run "
    "steelyard compare or the train stage."
)


def headline(report: Report, scores: Scores | None = None) -> list[Finding]:
    """The verdict of the fidelity check, then the warnings, then the other facts.

    `scores` are those of the train stage, if it ran.
    """
    found = findings(scores or {})
    if not scores and report["passed"]:
        found = [Finding(NO_MODEL, False)]
    if drift := report.get("drift"):
        from .drift import drift_headline  # which loads the whole drift check

        found.append(Finding(drift_headline(drift), bool(drift["drifted"])))
    found += [Finding(text, True) for text in report["warnings"]]
    if "rows" in report:
        found.append(Finding(_test_rows(report), False))
    if "rows" not in report or report["rows"]["synthetic"]:
        found.append(Finding(NOT_ANONYMOUS, False))
    warnings_first = sorted(found, key=lambda finding: not finding.warning)
    return [Finding(_fidelity(report), not report["passed"]), *warnings_first]


def other_notes(report: Report) -> list[str]:
    """The report's notes that the headline does not show."""
    return [note for note in report["notes"] if note not in report["warnings"]]


def attempts_text(report: Report) -> str:
    """How often the synthetic rows were drawn, as the end of a sentence. Empty if none were."""
    attempts = report.get("attempts", 0)
    if attempts > 1:
        return f" after {attempts:,} attempts"
    return " at the first attempt" if attempts and report["passed"] else ""


def _fidelity(report: Report) -> str:
    return f"Fidelity check: {'PASSED' if report['passed'] else 'FAILED'}{attempts_text(report)}."


def _test_rows(report: Report) -> str:
    count = report["rows"]["test"]
    split = report["settings"]["split"]
    if not count:
        return "No test rows were held out."
    if report["test_period"]:
        first, last = report["test_period"]
        return f"The test period is {first} to {last}, by {split['time']!r}: {count:,} rows."
    if split["test_table"] or not split["test_size"]:
        return f"The {count:,} test rows come from a table of their own."
    return f"The {count:,} test rows were held out at random, not by time."
