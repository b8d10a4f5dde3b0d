"""The report as a short summary for the terminal."""

import sys
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import Any

from ..errors import listing

MOST_LINES = 12
FEATURES = ("numeric", "integer", "categorical")


def printable(value: object) -> str:
    """Users' text without control characters, which a terminal would obey."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def columns(header: Sequence[str], lines: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Aligned columns; the first `left` of them flush left."""
    cells = [list(header), *([f"{c:,}" if type(c) is int else printable(c) for c in line] for line in lines)]
    widths = [max(len(line[n]) for line in cells) for n in range(len(header))]
    sides = [str.ljust if n < left else str.rjust for n in range(len(header))]
    return [
        "  ".join(side(cell, width) for side, cell, width in zip(sides, line, widths, strict=True)).rstrip()
        for line in cells
    ]


def roles(assigned: Mapping[Any, str]) -> list[str]:
    by_role: dict[str, list[Any]] = {}
    for name, role in assigned.items():
        by_role.setdefault(role, []).append(name)
    # A column that is no feature may be so by a wrong guess, so those are all shown.
    shown = {role: listing(names, 4 if role in FEATURES else len(names)) for role, names in by_role.items()}
    return [f"{role + ':':<13}{names}" for role, names in sorted(shown.items())]


def summary(facts: Mapping[str, Any]) -> str:
    sections = [roles(facts["roles"]), _counts(facts["classes"]), _figures(facts)]
    sections.append(_rules(facts["rules"]))
    notes = [f"Note: {printable(note)}" for note in facts["notes"]]
    more = [f"and {len(notes) - MOST_LINES} more notes in the report"] * (len(notes) > MOST_LINES)
    if facts.get("choice"):
        notes.insert(0, f"Note: method auto chose {facts['method']}.")
    sections += [notes[:MOST_LINES] + more, [_verdict(facts["passed"])]]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _verdict(passed: bool) -> str:
    word = "PASSED" if passed else "FAILED"
    return (
        f"Fidelity check: \033[1;{32 if passed else 31}m{word}\033[0m"
        if sys.stdout.isatty()
        else f"Fidelity check: {word}"
    )


def _counts(classes: Sequence[Mapping[str, Any]]) -> list[str]:
    keys = [k for k in ("input", "test", "deleted", "synthetic", "output") if k in classes[0]]
    keys = [key for key in keys if key != "test" or any(item[key] for item in classes)]
    lines = columns(["class", *keys], [[item["class"], *(item[key] for key in keys)] for item in classes])
    return lines[: MOST_LINES + 1] + [f"and {len(classes) - MOST_LINES} more"] * (len(classes) > MOST_LINES)


def worst_columns(columns: Sequence[Mapping[str, Any]], most: int) -> list[Mapping[str, Any]]:
    """The report's `columns` whose distributions use most of their tolerance."""
    return nlargest(most, columns, key=lambda item: item["distance"] / (item["allowed"] or 1e-9))


def _rules(rules: Sequence[Mapping[str, Any]]) -> list[str]:
    """The learned rules, those that fail first."""
    lines = []
    for item in sorted(rules, key=lambda item: item["passed"])[:MOST_LINES]:
        scope = "" if item["class"] is None else f" (in class {item['class']})"
        broken = f": broken in {item['broken']:.1%} of class {item['broken_in']}" if item["broken"] else ""
        lines.append(printable(f"  {'' if item['passed'] else 'FAIL '}{item['rule']}{scope}{broken}"))
    more = [f"  and {len(rules) - MOST_LINES:,} more in the report"] * (len(rules) > MOST_LINES)
    return ["Rules learned from the real rows:", *lines, *more] if rules else []


def _figures(facts: Mapping[str, Any]) -> list[str]:
    """The distances, variances and distributions that use most of their tolerance, at each step."""
    lines, steps = [], facts["fidelity"]
    for key, most in (("distances", 3), ("variances", 4)):
        rows = sorted(
            zip(*(step[key] for step in steps), strict=True), key=lambda figures: -_used(figures[-1])
        )
        for figures in rows[:most]:
            last = figures[-1]
            name = (
                f"variance of {last['class']}"
                if "class" in last
                else "distance {} to {}".format(*last["classes"])
            )
            allowed = (
                f"{last['allowed'] / last['original']:.1%}" if last["original"] else f"{last['allowed']:.2g}"
            )
            lines.append([name, f"{last['original']:.4g}", *map(_change, figures), allowed])
    for item in worst_columns(facts["columns"], 3):
        moved = f"{'' if item['passed'] else 'FAIL '}{item['distance']:.1%}"
        name = f"distribution of {item['column']} in {item['class']}"
        lines.append([name, *[""] * len(steps), moved, f"{item['allowed']:.1%}"])
    return columns(["", "original", *(step["step"] for step in steps), "allowed"], lines)


def _used(figure: Mapping[str, Any]) -> float:
    return abs(figure["now"] - figure["original"]) / figure["allowed"] if figure["allowed"] else 0.0


def _change(figure: Mapping[str, Any]) -> str:
    change = (
        f"{figure['now']:.2g}" if figure["change"] is None else f"{round(figure['change'], 3) + 0.0:+.1%}"
    )
    return change if figure["passed"] else f"FAIL {change}"
