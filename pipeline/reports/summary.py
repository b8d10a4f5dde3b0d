"""Format the report as a short summary for the terminal."""

import sys
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Any

from ..checks.tolerance import tolerance_used
from .headline import headline, other_notes
from .terminal import format_roles, format_table, printable

MOST_LINES = 12
RED = 31
GREEN = 32
YELLOW = 33


def format_summary(report: Mapping[str, Any]) -> str:
    """The headline, then the roles, counts, worst measurements, rules and notes."""
    notes = [f"Note: {printable(note)}" for note in other_notes(report)]
    if report.get("choice"):
        notes.insert(0, f"Note: method auto chose {report['method']}.")
    if len(notes) > MOST_LINES:
        notes[MOST_LINES:] = [f"and {len(notes) - MOST_LINES} more notes in the report"]
    sections = [
        format_headline(report),
        format_roles(report["roles"]),
        _counts(report["classes"]),
        _figures(report),
        _rules(report["rules"]),
        notes,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def format_headline(report: Mapping[str, Any], scores: Mapping[str, Any] | None = None) -> list[str]:
    """A line for each finding of the headline. The verdict is green only if nothing else warns."""
    verdict, *others = headline(report, scores)
    lines = [f"{'Warning: ' if one.warning else ''}{printable(one.text)}" for one in others]
    if not sys.stdout.isatty():
        return [verdict.text, *lines]
    colour = YELLOW if any(one.warning for one in others) else GREEN
    return [f"\033[1;{RED if verdict.warning else colour}m{verdict.text}\033[0m", *lines]


def _counts(classes: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = [k for k in ("input", "test", "validation", "deleted", "synthetic", "output") if k in classes[0]]
    keys = [key for key in keys if key not in ("test", "validation") or any(item[key] for item in classes)]
    lines = format_table(
        ["class", *keys], [[item["class"], *(item[key] for key in keys)] for item in classes]
    )
    return lines[: MOST_LINES + 1] + [f"and {len(classes) - MOST_LINES} more"] * (len(classes) > MOST_LINES)


def worst_columns(columns: Sequence[Mapping[str, Any]], most: int) -> list[Mapping[str, Any]]:
    """The report's columns whose distributions use most of their tolerance."""
    return nlargest(most, columns, key=lambda item: tolerance_used(item["distance"], item["allowed"]))


def worst_moments(steps: Sequence[Mapping[str, Any]], key: str, most: int) -> list[list[dict[str, Any]]]:
    """The report's distances or variances that end up using most of their tolerance.

    Each comes as a list of its values after every step, with the signed share `used` added.
    """
    lines = (
        [{**item, "used": tolerance_used(item["now"] - item["original"], item["allowed"])} for item in line]
        for line in zip(*(step[key] for step in steps), strict=True)
    )
    return nlargest(most, lines, key=lambda line: abs(line[-1]["used"]))


def _rules(rules: Sequence[Mapping[str, Any]]) -> list[str]:
    """The learned rules, those that fail first."""
    lines = []
    for item in sorted(rules, key=lambda item: item["passed"])[:MOST_LINES]:
        scope = "" if item["class"] is None else f" (in class {item['class']})"
        if item["exceptions"]:
            scope += f", except in {item['exceptions']:,} of them"
        broken = f": broken in {item['broken']:.1%} of class {item['broken_in']}" if item["broken"] else ""
        lines.append(printable(f"  {'' if item['passed'] else 'FAIL '}{item['rule']}{scope}{broken}"))
    more = [f"  and {len(rules) - MOST_LINES:,} more in the report"] * (len(rules) > MOST_LINES)
    return ["Rules learned from the real rows:", *lines, *more] if rules else []


def _figures(report: Mapping[str, Any]) -> list[str]:
    """A table of the measurements that use most of their tolerance, after each step."""
    lines = []
    steps = report["fidelity"]
    for key, most in (("distances", 3), ("variances", 4)):
        for figures in worst_moments(steps, key, most):
            last = figures[-1]
            name = (
                f"variance of {last['class']}"
                if "class" in last
                else "distance {} to {}".format(*last["classes"])
            )
            share = last["allowed"] / (last["original"] or 1)
            allowed = f"{share:.1%}" if last["original"] else f"{share:.2g}"
            lines.append([name, f"{last['original']:.4g}", *map(_change, figures), allowed])
    for item in worst_columns(report["columns"], 3):
        moved = f"{'' if item['passed'] else 'FAIL '}{item['distance']:.1%}"
        name = f"distribution of {item['column']} in {item['class']}"
        lines.append([name, *[""] * len(steps), moved, f"{item['allowed']:.1%}"])
    return format_table(["", "original", *(step["step"] for step in steps), "allowed"], lines)


def _change(figure: Mapping[str, Any]) -> str:
    change = (
        f"{figure['now']:.2g}" if figure["change"] is None else f"{round(figure['change'], 3) + 0.0:+.1%}"
    )
    return change if figure["passed"] else f"FAIL {change}"
