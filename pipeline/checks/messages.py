"""Put a failed verdict into words: which class moved, by how much, and what to try."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..settings import Settings
from .verdict import Measurement, Verdict

MAX_PROBLEMS_SHOWN = 8


def describe_problems(
    verdict: Verdict, classes: Sequence[Any], columns: Sequence[Any], rules: Sequence[str]
) -> list[str]:
    """A line for each failed measurement. If there are too many, the worst of every kind are shown."""

    def distribution(found: Measurement) -> str:
        moved = f"moved by {found.now:.1%} of its rows ({found.allowed:.1%} is allowed)"
        return f"class {classes[found.classes[0]]!r}: the distribution of {columns[found.subject]!r} {moved}"

    def rule(found: Measurement) -> str:
        share = f"{found.now:.1%}" if found.now >= 0.001 else "under 0.1%"
        return (
            f"class {classes[found.classes[0]]!r}: {share} of its rows break the rule {rules[found.subject]}"
        )

    kinds = [verdict.distances + verdict.variances, verdict.distributions, verdict.rules]
    describe: list[Callable[[Measurement], str]] = [
        partial(_moment_problem, verdict, classes),
        distribution,
        rule,
    ]
    failed = [
        (rank, kind, found)
        for kind, measurements in enumerate(kinds)
        for rank, found in enumerate(sorted((f for f in measurements if not f.passed), key=lambda f: -f.used))
    ]
    shown = sorted(sorted(failed, key=lambda item: item[:2])[:MAX_PROBLEMS_SHOWN], key=lambda item: item[1])
    more = [f"and {len(failed) - MAX_PROBLEMS_SHOWN:,} more"] if len(failed) > MAX_PROBLEMS_SHOWN else []
    return [describe[kind](found) for _, kind, found in shown] + more


def _moment_problem(verdict: Verdict, classes: Sequence[Any], found: Measurement) -> str:
    change = f"went from {found.original:.4g} to {found.now:.4g}"
    if found.original:
        change += f" ({found.now / found.original - 1:+.1%}; {found.allowed / found.original:.1%} is allowed)"
    if len(found.classes) == 1:
        return f"class {classes[found.classes[0]]!r}: its variance {change}"
    other, moved = sorted(found.classes, key=verdict.shifts.__getitem__)
    return f"class {classes[moved]!r}: its centre's distance from {classes[other]!r} {change}"


def suggest_changes(settings: Settings, deleting_fails: bool) -> str:
    """Suggest the settings most likely to pass. `deleting_fails` says that the deletions alone fail."""
    tries = []
    if not settings.oversample.restore:
        tries.append("restore: true")
    if deleting_fails and settings.clean.undersample:
        tries.append(
            "a lower undersample" if settings.clean.undersampler == "random" else "undersampler: random"
        )
    if deleting_fails and settings.clean.overlap != "off":
        tries.append("overlap: off")
    if settings.oversample.method not in (Settings().oversample.method, "duplicate", "none"):
        tries.append(f"method: {Settings().oversample.method}")
    tries.append("a lower ratio")
    anyway = "To keep the table anyway, set enforce: false (--no-enforce)."
    return f"Try {', '.join(tries)} or wider tolerances. {anyway}"


def failure_message(found: Sequence[str], advised: str) -> str:
    """The whole message of a FidelityError."""
    return "\n".join(["The fidelity check failed:", *(f"  {line}" for line in found), advised]).rstrip()
