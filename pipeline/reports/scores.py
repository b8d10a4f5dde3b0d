"""Put the train stage's test scores into lines for the terminal and the page."""

from collections.abc import Mapping
from typing import Any

from ..modeling.metric_names import METRICS
from .terminal import format_table

MOST_CLASSES = 20
CLASS_HEADER = ["class", "recall", "precision", "F-measure", "ROC AUC"]


def score_lines(scores: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each score: its values and intervals without and with balancing, and their difference.

    `gain` is 1 or -1 if balancing is clearly better or worse, which needs an interval that excludes 0.
    """
    lines, intervals = [], scores.get("intervals", {})
    for key, (label, direction) in METRICS.items():
        values: list[Any] = [(scores.get(side) or {}).get(key) for side in ("unbalanced", "balanced")]
        if values == [None, None]:
            continue
        *ranges, difference = (
            intervals.get(side, {}).get(key) for side in ("unbalanced", "balanced", "difference")
        )
        change = None if None in values else round(values[1] - values[0], 3) + 0.0
        clear = bool(change and difference and difference[0] * difference[1] > 0)
        gain = direction * (1 if (change or 0) > 0 else -1) * clear
        margin = difference and (difference[1] - difference[0]) / 2
        verdict = {1: "better", -1: "worse"}.get(gain, "within chance" if change and difference else "")
        shown = "n/a" if change is None else f"{change:+.3f}" + ("" if margin is None else f" ± {margin:.3f}")
        sides = [
            {"value": v, "range": r, "text": _with_range(v, r)} for v, r in zip(values, ranges, strict=True)
        ]
        name = label[0].upper() + label[1:]
        lines.append({"name": name, "sides": sides, "change": shown, "gain": gain, "verdict": verdict})
    return lines


def _with_range(value: float | None, interval: list[float] | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.3f}" + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")


def class_lines(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[list[str]]:
    """Each class's scores under two models, for the classes with the lowest recall if there are many."""
    names = sorted(after, key=lambda name: after[name]["recall"] or 0)[:MOST_CLASSES]
    return [
        [
            name,
            *(
                " to ".join(_with_range(side[name][key], None) for side in (before, after))
                for key in after[name]
            ),
        ]
        for name in after
        if name in names
    ]


def format_scores(scores: Mapping[str, Any]) -> list[str]:
    """The scores as tables of text."""
    rows = [
        [line["name"], *(side["text"] for side in line["sides"]), line["change"], line["verdict"]]
        for line in score_lines(scores)
    ]
    lines = format_table(["test rows, with 95% intervals", "unbalanced", "balanced", "change", ""], rows)
    if by_class := scores.get("per_class"):
        lines += ["", *format_table(CLASS_HEADER, class_lines(by_class["unbalanced"], by_class["balanced"]))]
    return lines
