"""Build the report as plain data. The JSON file, the terminal summary and the HTML page all show it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, count_codes
from .._utils.locations import without_credentials
from ..checks.leakage import leak_notes
from ..checks.realism import realism_by_class
from ..checks.verdict import Measurement
from ..sampling.cleaning.regions import count_regions
from ..sampling.ignored_settings import ignored_notes
from ..steps.check import ExternalCheck, Fidelity
from ..steps.lineage import crossing_groups
from ..steps.run import Run
from ..validation.times import LATE
from ..validation.validated import Validated
from ..version import VERSION

Report = dict[str, Any]

FAILURES = 200
DIGITS = 10  # significant digits; later ones depend on the order of summing


def number(value: float) -> float | None:
    """Round a figure for the report. One that is not finite becomes None."""
    return float(f"{value:.{DIGITS}g}") if np.isfinite(value) else None


def build_report(run: Run, brief: bool = False) -> Report:
    """Report on a run. `brief` skips the realism figures, which need a search and a model."""
    data = run.data
    split = run.split
    settings = run.settings
    labels = run.labels
    kept = run.kept
    size = len(data.labels)

    def per_class(values: Codes) -> list[int]:
        return count_codes(values, len(data.classes)).tolist()  # type: ignore[no-any-return]

    counts = {
        "input": per_class(data.labels),
        "test": list(split.test_counts) or [0] * len(data.classes),
        "validation": per_class(data.labels[split.validation]),
        "train": per_class(labels[:size]),
        "deleted": per_class(labels[:size][~kept[:size]]),
        "synthetic": per_class(labels[size:][kept[size:]]),
        "discarded": per_class(labels[size:][~kept[size:]]),
        "output": per_class(labels[kept]),
    }
    rows = {key: sum(values) for key, values in counts.items()}
    unsettled = int(data.unsettled.sum())
    rows |= {
        "on_both_sides": split.on_both_sides,
        "shared_groups": split.shared_groups,
        "former_test_rows": split.former_test_rows,
        "input": size,
        "set_aside": size - rows["input"] - unsettled,
        "left_out": unsettled + int(split.in_gap.sum()),
        "kept": rows["train"] - rows["deleted"],
    }
    classes = [
        {"class": name, **{key: values[label] for key, values in counts.items()}}
        for label, name in enumerate(data.classes)
    ]
    if not brief:
        found = realism_by_class(run.dataset, run.synthetic, kept[size:], kept)
        classes = [item | extra for item, extra in zip(classes, found, strict=True)]
    leaks = leak_notes(run.dataset, run.transform)
    regions = _regions(run)
    notes = [
        *data.notes,
        *split.notes,
        *ignored_notes(settings),
        *leaks,
        *run.oversampled.notes,
    ]
    if regions > 1:
        notes.append(
            f"The table is large, so overlap was sought within {regions:,} regions of it. "
            "For the exact search, set exact: true."
        )
    if crossing := crossing_groups(run):
        notes.append(
            f"{crossing:,} synthetic rows mix rows of different groups, but carry only their base row's "
            f"{data.named('group')[0]!r}. Folds by group on the balanced table would leak: "
            "balance inside each fold."
        )
    if split.on_both_sides:
        notes.append(f"{split.on_both_sides:,} test rows have the same features as a training row.")
    if split.shared_groups:
        notes.append(f"{split.shared_groups:,} groups have training rows and later test rows.")
    if split.test_counts:
        notes += [f"Class {c['class']!r} has no test rows." for c in classes if not c["test"]]
    if rows["validation"]:
        notes += [f"Class {c['class']!r} has no validation rows." for c in classes if not c["validation"]]
    if not rows["synthetic"] and settings.oversample.method != "none":
        notes.append("The classes already have their counts, so there was nothing to add.")
    return {
        **_verdict_sections(run.fidelity, data),
        "attempts": run.oversampled.attempts,
        "warnings": [*leaks, *(note for note in data.notes if note.startswith(LATE))],
        "notes": notes,
        "test_period": split.period and list(split.period),
        "search": {0: None, 1: "exact"}.get(regions, "regions"),
        "rows": rows,
        "classes": classes,
        "method": run.chosen_settings.oversample.method,
        "choice": run.choice,
        "settings": {"seed": settings.seed}
        | {name: _shown(getattr(settings, name)) for name in ("split", "clean", "oversample", "check")},
    }


def _verdict_sections(fidelity: Fidelity, data: Validated) -> Report:
    """The parts that every report has, whichever tool balanced the table."""
    passed = fidelity.verdict.passed
    names = fidelity.classes
    columns = fidelity.columns
    return {
        "steelyard": VERSION,
        "verdict": "pass" if passed else "fail",
        "passed": passed,
        "problems": fidelity.problems,
        "advice": "" if passed else fidelity.advice,
        "input": data.name,
        "target": data.target,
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
        "columns": _columns(fidelity),
        "rules": [
            {
                "rule": formula,
                "kind": rule.kind,
                "columns": [columns[column] for column in rule.columns],
                "class": None if rule.label is None else names[rule.label],
                "exceptions": rule.exceptions,
                "broken": number(figure.now),
                "broken_in": names[figure.classes[0]] if figure.now else None,
                "allowed": number(figure.allowed),
                "passed": figure.passed,
            }
            for rule, formula, figure in zip(
                fidelity.rules, fidelity.formulas, fidelity.verdict.rules, strict=True
            )
        ],
        "failures": failure_section(data.failures),
    }


def external_report(other: ExternalCheck, brief: bool = False) -> Report:
    """Report on a table that another tool balanced. `brief` is as in `build_report`."""
    real = other.original
    counts = other.balanced.counts.tolist()
    classes = [
        {"class": name, "input": before, "output": after}
        for name, before, after in zip(real.classes, real.counts.tolist(), counts, strict=True)
    ]
    if not brief:
        final = np.append(np.zeros(len(real.labels), bool), other.balanced.labels >= 0)
        found = realism_by_class(real, other.balanced, other.new_rows(), final)
        classes = [item | extra for item, extra in zip(classes, found, strict=True)]
    leaks = leak_notes(real, other.fidelity.transform)
    return {
        **_verdict_sections(other.fidelity, other.data),
        "warnings": leaks,
        "notes": [*other.data.notes, *leaks],
        "classes": classes,
    }


def failure_section(failures: pd.DataFrame) -> Report:
    """The number of failures, and the first ones, with rows counted from 1 as in messages."""
    first = failures.head(FAILURES)
    return {"count": len(failures), "first": first.assign(row=first["row"] + 1).to_dict("records")}


def _figure(figure: Measurement) -> Report:
    return {
        "original": number(figure.original),
        "now": number(figure.now),
        "change": number(round(figure.now / figure.original - 1, DIGITS) + 0.0) if figure.original else None,
        "allowed": number(figure.allowed),
        "passed": figure.passed,
    }


def _columns(fidelity: Fidelity) -> list[Report]:
    """Measure each column in each class, in scaled units.

    A category's shift is the distance between its shares.
    """
    found = []
    classes = zip(fidelity.classes, fidelity.original, fidelity.final, fidelity.distributions, strict=True)
    for name, was, now, distribution in classes:
        moved = np.sqrt(now.by_category((now.shares - was.shares) ** 2) / 2)
        shifts = np.concatenate([now.mean - was.mean, moved]).round(DIGITS) + 0.0
        columns = zip(
            fidelity.columns, shifts, was.variances, now.variances, distribution.distances, strict=True
        )
        for column, shift, before, after, distance in columns:
            figures = {"shift": shift, "original_variance": before, "variance": after}
            figures |= {"distance": distance, "allowed": distribution.allowed}
            found.append(
                {"column": column, "class": name}
                | {key: number(value) for key, value in figures.items()}
                | {"passed": bool(distance <= distribution.allowed)}
            )
    return found


def _regions(run: Run) -> int:
    """In how many regions overlap was sought: 1 is the exact search, and 0 is none."""
    clean = run.settings.clean
    if clean.overlap == "off":
        return 0
    counts = run.dataset.without(run.deletions.undersampled).counts
    if clean.overlap == "after":
        counts = counts + run.synthetic.counts
    return count_regions(counts, clean.exact)


def _shown(section: Any) -> dict[str, Any]:
    """A section of the settings, without any credentials that a URL in it has."""
    settings = {name: without_credentials(value) for name, value in asdict(section).items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in settings.items()}
