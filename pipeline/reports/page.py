"""The report as one HTML page that needs no script and no network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from . import charts
from .terminal import printable, worst_columns

Data = Mapping[str, Any]

CLASSES = 20
FIGURES = 10  # lines in each table of figures
LINES = 30  # of failures, notes, or names in a role
SCORES = {  # the name, and the direction that is better
    "recall": ("Recall", 1),
    "precision": ("Precision", 1),
    "specificity": ("Specificity", 1),
    "f_measure": ("F-measure", 1),
    "g_mean": ("G-mean", 1),
    "roc_auc": ("ROC AUC", 1),
    "average_precision": ("Average precision", 1),
    "accuracy": ("Accuracy", 1),
    "brier": ("Brier score (lower is better)", -1),
    "threshold": ("Decision threshold", 0),
}


def render(facts: Data, views: Data, scores: Data | None = None) -> str:
    """`facts` and `views` are of one run. `scores` holds the train stage's `balanced` and `unbalanced`."""
    roles: dict[str, list[str]] = {}
    for name, role in facts["roles"].items():
        roles.setdefault(role, []).append(name)
    return _filled(
        "report.html",
        facts["input"],
        facts["failures"],
        facts=facts,
        views=views,
        ours="rows" in facts,
        classes=_classes(facts["classes"]),
        distances=_figures(facts["fidelity"], "distances"),
        variances=_figures(facts["fidelity"], "variances"),
        distributions=worst_columns(facts["columns"], FIGURES),
        scores=_scores(scores or {}),
        roles=roles,
    )


def render_failures(source: str, failures: Data) -> str:
    """The page of a run that validation stopped."""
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
    return environment.get_template(template).render(
        source=PurePath(source).name,
        failures=failures,
        rules=Counter((item["column"], item["rule"]) for item in failures["first"]).most_common(),
        charts=charts,
        FIGURES=FIGURES,
        LINES=LINES,
        **values,
    )


def _text(value: object, most: int = 80) -> str:
    """Users' text, cut in the middle, since long names often differ only at one end."""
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
    """The largest first. Of too many, the largest and the smallest."""
    ranked = sorted(classes, key=lambda item: -item["input"])
    return ranked if len(ranked) <= CLASSES else ranked[: CLASSES // 2] + ranked[-CLASSES // 2 :]


def _figures(steps: Sequence[Data], key: str) -> list[list[Data]]:
    """Each figure at every step, with the signed share of its tolerance that it `used`. The worst first."""

    def used(figure: Data) -> float:
        return (figure["now"] - figure["original"]) / figure["allowed"] if figure["allowed"] else 0.0

    lines = sorted(zip(*(step[key] for step in steps), strict=True), key=lambda line: -abs(used(line[-1])))
    return [[{**figure, "used": used(figure)} for figure in line] for line in lines[:FIGURES]]


def _scores(scores: Data) -> list[Data]:
    lines: list[Data] = []
    for key, (name, direction) in SCORES.items():
        before, after = ((scores.get(side) or {}).get(key) for side in ("unbalanced", "balanced"))
        if before is not None or after is not None:
            change = None if before is None or after is None else round(after - before, 3) + 0.0
            gain = direction * (change or 0)
            lines.append({"name": name, "before": before, "after": after, "change": change, "gain": gain})
    return lines
