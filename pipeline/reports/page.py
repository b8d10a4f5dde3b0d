"""The report as one HTML page that needs no script and no network."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from . import charts
from .scores import CLASS_HEADER, class_lines, score_lines
from .terminal import columns_by_role, printable, worst_columns, worst_moments

Data = Mapping[str, Any]

CLASSES = 20
FIGURES = 10  # lines in each table of figures
LINES = 30  # of failures, notes, or names in a role


def render(report: Data, views: Data, scores: Data | None = None) -> str:
    """Fill in the page of one run. `scores` holds the train stage's `balanced` and `unbalanced` scores."""
    from .headline import attempts_text, headline, other_notes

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


def fill_template(template: str, source: str, **values: Any) -> str:
    """Render one of the pages. `source` names the table in its title."""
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
    environment.globals |= {
        "charts": charts,
        "FIGURES": FIGURES,
        "LINES": LINES,
        "CLASS_HEADER": CLASS_HEADER,
    }
    return environment.get_template(template).render(source=PurePath(source).name, **values)


def _text(value: object, most: int = 80) -> str:
    """Make users' text printable. It is cut in the middle, as long names often differ at one end."""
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


def for_notebook(headline: str, page: str) -> str:
    """Embed a page in a notebook. A frame keeps its styles in, and the headline shows where frames do not."""
    source = page.replace("&", "&amp;").replace('"', "&quot;")
    frame = f'<iframe sandbox srcdoc="{source}" style="width:100%;height:42rem;border:0"></iframe>'
    return f"<p><b>{html.escape(headline)}</b></p>{frame}"
