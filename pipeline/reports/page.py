"""The report as one HTML page that needs no script and no network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from ..modeling.metric_names import METRICS
from . import charts
from .terminal import columns_by_role, printable, worst_columns, worst_moments

Data = Mapping[str, Any]

CLASSES = 20
FIGURES = 10  # lines in each table of figures
LINES = 30  # of failures, notes, or names in a role


def render(report: Data, views: Data, scores: Data | None = None) -> str:
    """Fill in the page of one run. `scores` holds the train stage's `balanced` and `unbalanced` scores."""
    values: dict[str, Any] = {
        k: worst_moments(report["fidelity"], k, FIGURES) for k in ("distances", "variances")
    }
    values |= {
        "ours": "rows" in report,
        "classes": _classes(report["classes"]),
        "distributions": worst_columns(report["columns"], FIGURES),
        "scores": _scores(scores or {}),
        "roles": columns_by_role(report["roles"]),
    }
    return _filled("report.html", report["input"], report["failures"], report=report, views=views, **values)


def render_failures(source: str, failures: Data) -> str:
    """Fill in the page of a run that validation stopped."""
    return _filled("stopped.html", source, failures)


def _filled(template: str, source: str, failures: Data, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "count": "{:,}".format, "share": _share, "figure": _figure}
    environment.globals |= {"charts": charts, "FIGURES": FIGURES, "LINES": LINES}
    rules = Counter((item["column"], item["rule"]) for item in failures["first"]).most_common()
    page = environment.get_template(template)
    return page.render(source=PurePath(source).name, failures=failures, rules=rules, **values)


def _text(value: object, most: int = 80) -> str:
    """Make users' text printable, and shorten it in the middle, since long names often differ only at one
    end.
    """
    text = printable(value)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def _share(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    rounded = round(value, 3) + 0.0
    return f"{rounded:+.1%}" if signed and rounded else f"{rounded:.1%}"


def _figure(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def _classes(classes: Sequence[Data]) -> list[Data]:
    """Sort the classes from the largest down. If there are too many, keep the largest and the smallest."""
    ranked = sorted(classes, key=lambda item: -item["input"])
    return ranked if len(ranked) <= CLASSES else ranked[: CLASSES // 2] + ranked[-CLASSES // 2 :]


def _scores(scores: Data) -> list[Data]:
    lines: list[Data] = []
    for key, (label, direction) in METRICS.items():
        before, after = ((scores.get(side) or {}).get(key) for side in ("unbalanced", "balanced"))
        if before is not None or after is not None:
            change = None if before is None or after is None else round(after - before, 3) + 0.0
            name, gain = label[0].upper() + label[1:], direction * (change or 0)
            lines.append({"name": name, "before": before, "after": after, "change": change, "gain": gain})
    return lines
