"""A failed verdict in words: which class moved, by how much, and what to try."""

from collections.abc import Callable, Sequence
from typing import Any

from ..settings import Settings
from .verdict import Figure, Verdict

MOST = 8


def problems(
    verdict: Verdict, classes: Sequence[Any], columns: Sequence[Any], rules: Sequence[str]
) -> list[str]:
    """A line for each failed figure. The kinds take turns, each with its worst first, so that all show."""
    kinds: list[tuple[list[Figure], Callable[[Figure], str]]] = [
        (verdict.distances + verdict.variances, lambda f: _moment_problem(f, verdict, classes)),
        (
            verdict.distributions,
            lambda f: (
                f"class {classes[f.classes[0]]!r}: the distribution of {columns[f.subject]!r} moved by "
                f"{f.now:.1%} of its rows ({f.allowed:.1%} is allowed)"
            ),
        ),
        (
            verdict.rules,
            lambda f: (
                f"class {classes[f.classes[0]]!r}: {_percent(f.now)} of its rows break the rule "
                f"{rules[f.subject]}"
            ),
        ),
    ]
    failed = [
        (rank, kind, figure)
        for kind, (figures, _) in enumerate(kinds)
        for rank, figure in enumerate(sorted((f for f in figures if not f.passed), key=lambda f: -f.used))
    ]
    shown = sorted(sorted(failed, key=lambda item: item[:2])[:MOST], key=lambda item: item[1])
    more = [f"and {len(failed) - MOST:,} more"] if len(failed) > MOST else []
    return [kinds[kind][1](figure) for _, kind, figure in shown] + more


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def _moment_problem(figure: Figure, verdict: Verdict, classes: Sequence[Any]) -> str:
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
