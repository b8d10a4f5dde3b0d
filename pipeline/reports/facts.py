"""The report as plain data. The JSON, the terminal summary and the HTML page all show this."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Codes, tally
from ..fidelity import details
from ..fidelity.verdict import Figure
from ..space.transform import Transform
from ..steps.check import Fidelity
from ..steps.check_other import Comparison
from ..steps.run import Outcome
from ..steps.validate import Validated
from ..version import VERSION

Facts = dict[str, Any]

SAMPLE = 4000  # rows, over all classes, behind the figures that need rows
FAILURES = 200
DIGITS = 10  # significant ones: later digits only show the order of a sum


def number(value: float) -> float | None:
    return float(f"{value:.{DIGITS}g}") if np.isfinite(value) else None


def report(outcome: Outcome, brief: bool = False) -> Facts:
    """`brief` leaves out what needs a search and the terminal summary does not show."""
    balanced, settings = outcome.balanced, outcome.settings
    data, split = balanced.training.data, balanced.training.split
    size, labels, kept = len(data.labels), balanced.grown.labels, balanced.kept

    def per_class(values: Codes) -> list[int]:
        return tally(values, len(data.classes)).tolist()  # type: ignore[no-any-return]

    counts = {
        "input": per_class(data.labels),
        "test": list(split.test_counts) or [0] * len(data.classes),
        "train": per_class(labels[:size]),
        "deleted": per_class(labels[:size][~kept[:size]]),
        "synthetic": per_class(labels[size:][kept[size:]]),
        "discarded": per_class(labels[size:][~kept[size:]]),
        "output": per_class(labels[kept]),
    }
    rows = {key: sum(values) for key, values in counts.items()}
    rows |= {"input": size, "set_aside": size - rows["input"], "kept": rows["train"] - rows["deleted"]}
    classes = [
        {"class": name, **{key: values[label] for key, values in counts.items()}}
        for label, name in enumerate(data.classes)
    ]
    if not brief:
        classes = [item | extra for item, extra in zip(classes, _beside(outcome), strict=True)]
    notes = [*data.notes, *balanced.notes]
    if split.on_both_sides:
        notes.append(f"{split.on_both_sides:,} test rows have the same features as a training row.")
    if split.test_counts:
        notes += [f"Class {c['class']!r} has no test rows." for c in classes if not c["test"]]
    if not rows["synthetic"] and settings.oversample.method != "none":
        notes.append("The classes already have their counts, so there was nothing to add.")
    return {
        **judged(outcome.fidelity, data, balanced.training.transform),
        "notes": notes,
        "rows": rows | {"on_both_sides": split.on_both_sides},
        "classes": classes,
        "method": balanced.choice["settings"]["method"] if balanced.choice else settings.oversample.method,
        "choice": balanced.choice,
        "settings": {"seed": settings.seed}
        | {name: asdict(getattr(settings, name)) for name in ("split", "clean", "oversample", "check")},
    }


def judged(fidelity: Fidelity, data: Validated, transform: Transform) -> Facts:
    """What any judged table's report has, whoever balanced it."""
    passed, names = fidelity.verdict.passed, fidelity.classes
    return {
        "steelyard": VERSION,
        "verdict": "pass" if passed else "fail",
        "passed": passed,
        "problems": fidelity.problems,
        "advice": "" if passed else fidelity.advice,
        "input": data.name,
        "target": transform.target,
        "roles": {str(name): role for name, role in data.roles.items()},
        "fidelity": [
            {
                "step": step,
                "passed": verdict.passed,
                "distances": [
                    {"classes": [names[c] for c in f.classes], **_figure(f)} for f in verdict.distances
                ],
                "variances": [
                    {"class": name, **_figure(figure), "centre_shift": number(shift)}
                    for name, figure, shift in zip(names, verdict.variances, verdict.shifts, strict=True)
                ],
            }
            for step, verdict in fidelity.steps.items()
        ],
        "columns": _columns(fidelity, transform),
        "failures": failure_facts(data.failures),
    }


def report_on_other(other: Comparison) -> Facts:
    counts = zip(
        other.data.classes, other.original.counts.tolist(), other.balanced.counts.tolist(), strict=True
    )
    return {
        **judged(other.fidelity, other.data, other.transform),
        "notes": [],
        "classes": [{"class": name, "input": before, "output": after} for name, before, after in counts],
    }


def failure_facts(failures: pd.DataFrame) -> Facts:
    """How many there are, and the first ones, with rows counted from 1 as in messages."""
    first = failures.head(FAILURES)
    return {"count": len(failures), "first": first.assign(row=first["row"] + 1).to_dict("records")}


def _figure(figure: Figure) -> Facts:
    return {
        "original": number(figure.original),
        "now": number(figure.now),
        "change": number(round(figure.now / figure.original - 1, DIGITS) + 0.0) if figure.original else None,
        "allowed": number(figure.allowed),
        "passed": figure.passed,
    }


def _columns(fidelity: Fidelity, transform: Transform) -> list[Facts]:
    """Each column in each class, in scaled units. A category's shift is the distance between its shares."""
    names, found = [item.name for item in (*transform.numbers, *transform.categories)], []
    for name, was, now in zip(fidelity.classes, fidelity.original, fidelity.final, strict=True):
        moved = [np.sqrt(((a - b) ** 2).sum() / 2) for a, b in zip(now.shares, was.shares, strict=True)]
        shifts = np.concatenate([now.mean - was.mean, moved]).round(DIGITS) + 0.0
        for column, shift, before, after in zip(names, shifts, was.variances, now.variances, strict=True):
            figures = {"shift": shift, "original_variance": before, "variance": after}
            found.append({"column": column, "class": name, **{k: number(v) for k, v in figures.items()}})
    return found


def _beside(outcome: Outcome) -> list[Facts]:
    """Per class: the shares of synthetic rows that are copies or lie nearest another class, and drift."""
    balanced, real = outcome.balanced, outcome.balanced.training.source
    grown, size = balanced.grown, len(real.labels)
    found: list[Facts] = [
        dict.fromkeys(("copies", "nearest_other_class", "correlation_drift")) for _ in real.classes
    ]
    growing = np.flatnonzero(np.bincount(balanced.labels[balanced.kept[size:]]))
    if not len(growing):
        return found
    most, among = max(SAMPLE // 2 // len(growing), 50), np.isin(grown.labels, growing)
    is_real = np.arange(len(among)) < size
    before, new = (details.some(grown, among & mask, most) for mask in (is_real, balanced.kept & ~is_real))
    after = details.some(grown, among & balanced.kept, most)
    wanted = np.unique(np.concatenate([before, new, after]))
    rows = grown.rows(wanted)

    def of(positions: Any) -> Any:
        return rows.take(np.searchsorted(wanted, positions))

    copies, strays = details.neighbourhood(real, of(new), grown.labels[new])
    for label in growing:
        own = grown.labels[new] == label
        drift = details.correlation_drift(real, *(of(p[grown.labels[p] == label]) for p in (before, after)))
        found[label] = {
            "copies": number(copies[own].mean()),
            "nearest_other_class": number(strays[own].mean()),
            "correlation_drift": drift and number(round(drift, 6)),
        }
    return found
