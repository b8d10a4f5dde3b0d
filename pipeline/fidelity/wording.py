"""A failed verdict in words: which class moved, by how much, and what to try."""

from collections.abc import Sequence
from typing import Any

from ..settings import Settings
from .verdict import Figure, Verdict

MOST = 8


def problems(verdict: Verdict, classes: Sequence[Any]) -> list[str]:
    worst = sorted(verdict.failures, key=lambda figure: -figure.used)
    more = [f"and {len(worst) - MOST:,} more"] if len(worst) > MOST else []
    return [_problem(figure, verdict, classes) for figure in worst[:MOST]] + more


def _problem(figure: Figure, verdict: Verdict, classes: Sequence[Any]) -> str:
    change = f"went from {figure.original:.4g} to {figure.now:.4g}"
    if figure.original:
        change += (
            f" ({figure.now / figure.original - 1:+.1%}; {figure.allowed / figure.original:.1%} is allowed)"
        )
    if len(figure.classes) == 1:
        return f"class {classes[figure.classes[0]]!r}: its variance {change}"
    other, moved = sorted(figure.classes, key=verdict.shifts.__getitem__)
    return f"class {classes[moved]!r}: its centre's distance from {classes[other]!r} {change}"


def advice(settings: Settings, deleting_fails: bool) -> str:
    """The changes most likely to pass, given whether the deletions fail on their own."""
    tries = []
    if not settings.oversample.restore:
        tries.append("restore: true")
    if deleting_fails and settings.clean.undersample:
        tries.append("a lower undersample")
    if deleting_fails and settings.clean.overlap != "off":
        tries.append("overlap: off")
    if settings.oversample.method not in (Settings().oversample.method, "duplicate", "none"):
        tries.append(f"method: {Settings().oversample.method}")
    tries.append("a lower ratio")
    anyway = "To keep the table anyway, set enforce: false (--no-enforce)."
    return f"Try {', '.join(tries)} or wider tolerances. {anyway}"


def failure_message(found: Sequence[str], advised: str) -> str:
    return "\n".join(["The fidelity check failed:", *(f"  {line}" for line in found), advised]).rstrip()
