"""A run's report as one HTML page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .headline import attempts_text, headline, other_notes
from .scores import class_lines, score_lines
from .summary import worst_columns, worst_moments
from .templates import FIGURES, fill_template
from .terminal import columns_by_role

Data = Mapping[str, Any]

CLASSES = 20


def render(report: Data, views: Data, scores: Data | None = None) -> str:
    """Fill in the page of one run. `scores` holds the train stage's `balanced` and `unbalanced` scores."""
    by_class = (scores or {}).get("per_class")
    values: dict[str, Any] = {
        k: worst_moments(report["fidelity"], k, FIGURES) for k in ("distances", "variances")
    }
    values |= {
        "ours": "rows" in report,
        "findings": headline(report, scores)[1:],  # after the verdict, which the page words itself
        "attempts": attempts_text(report),
        "notes": other_notes(report),
        "classes": _classes(report["classes"]),
        "distributions": worst_columns(report["columns"], FIGURES),
        "scores": score_lines(scores or {}),
        "per_class": class_lines(by_class["unbalanced"], by_class["balanced"]) if by_class else [],
        "roles": columns_by_role(report["roles"]),
    }
    return fill_template(
        "report.html",
        report["input"],
        report=report,
        views=views,
        **values,
        **_failure_values(report["failures"]),
    )


def render_failures(source: str, failures: Data) -> str:
    """Fill in the page of a run that validation stopped."""
    return fill_template("stopped.html", source, **_failure_values(failures))


def _failure_values(failures: Data) -> dict[str, Any]:
    rules = Counter((item["column"], item["rule"]) for item in failures["first"]).most_common()
    return {"failures": failures, "rules": rules}


def _classes(classes: Sequence[Data]) -> list[Data]:
    """Sort the classes from the largest down. If there are too many, keep the largest and the smallest."""
    ranked = sorted(classes, key=lambda item: -item["input"])
    return ranked if len(ranked) <= CLASSES else ranked[: CLASSES // 2] + ranked[-CLASSES // 2 :]
