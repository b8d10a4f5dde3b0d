"""Compare a table with a reference: find the rows that are new since then, and judge those."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Mask
from ..blocks.column_arrays import column_ranges
from ..blocks.frames import Frames, collect
from ..blocks.table import Engine, serial_engine
from ..checks.drift import DriftFinding, JudgedRows, Judgement, find_drift
from ..checks.drift.evidence import ColumnChange
from ..checks.drift.timekeeping import Origin
from ..io.conform import conform
from ..io.kinds import INFERENCE_ROWS, Kind, kind_of, number_columns
from ..io.names import by_column, find_column
from ..io.open_table import Input, name_of
from ..preprocessing.transform import fit_transform
from ..settings import Settings
from ..statistics.profile import Profile
from ..statistics.row_record import Overlap, RowRecord
from ..validation.labels import with_normalized_labels
from ..validation.roles import NUMBERS, Role, given_roles, infer_roles, require_column
from ..validation.table_checks import infinity_failures, raise_if_invalid
from .alignment import align
from .layout import TrainingLayout
from .profiling import profile_with_rules, sample_mask
from .validate import open_input, reading_of

JUDGED_ROWS = 100_000  # of more new rows, a sample shows every change that is large enough to count
FEW_REMOVED = 0.02  # of the reference; a table that lacks more of its rows may cover less of its time
MANY_KEPT = 0.25  # of the reference; fewer of its rows are the overlap of two batches, and no sample of it
AMONG_OLD_ROWS = "in the rows that are not new, "


@dataclass(frozen=True)
class Reference:
    """What new rows are compared with.

    Attributes
    ----------
    layout
        Its columns and their profile.
    record
        Its rows, if they are known. Otherwise every row is taken for new.
    as_recorded
        Rounds a block of new rows as the recorded rows were rounded.
    unreadable
        How many of its own cells could not be read, by the text of their column's name.
    """

    layout: TrainingLayout
    record: RowRecord | None = None
    as_recorded: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame
    unreadable: Mapping[Any, int] = field(default_factory=dict)

    @property
    def profile(self) -> Profile:
        """The profile of its rows."""
        assert self.layout.profile is not None
        return self.layout.profile

    @property
    def open_layout(self) -> TrainingLayout:
        """The layout by which new rows are read. A column that was empty may now hold anything."""
        empty = {name for name, column in self.profile.columns.items() if not column.present}
        transform = self.layout.transform
        columns = [replace(c, role="carried", kind=None) if c.name in empty else c for c in transform.columns]
        return replace(self.layout, transform=replace(transform, columns=tuple(columns)))

    def overlap(self, table: Frames) -> Overlap | None:
        """Which rows of an aligned table it has. None if that cannot be told."""
        return None if self.record is None else self.record.overlap(table.view(self.as_recorded))


@dataclass(frozen=True)
class Drift:
    """How a table differs from a reference.

    Attributes
    ----------
    findings
        The worst first.
    rows
        The counts of rows: see docs/drift.md.
    columns
        What was compared in each column.
    moving
        The columns that moved only as they do with time.
    not_judged
        The reason for each column whose values were not compared.
    """

    findings: list[DriftFinding]
    rows: dict[str, int | None]
    columns: dict[Any, ColumnChange] = field(default_factory=dict)
    moving: list[Any] = field(default_factory=list)
    not_judged: dict[Any, str] = field(default_factory=dict)

    @cached_property
    def report(self) -> dict[str, Any]:
        """The findings as plain data, with each column's distance. Both lists have the worst first."""
        drifted = list(dict.fromkeys(finding.column for finding in self.findings))
        distances = {
            name: round(_distance(column), 4)
            for name, column in self.columns.items()
            if name in drifted or (name not in self.not_judged and name not in self.moving)
        }
        return {
            "drifted": drifted,
            "findings": [item._replace(size=round(float(item.size), 4))._asdict() for item in self.findings],
            "rows": self.rows,
            "columns": [
                {"column": name, "distance": distances[name], "drifted": name in drifted}
                for name in sorted(distances, key=lambda name: -distances[name])
            ],
            "moving": self.moving,
            "not_judged": [{"column": name, "reason": reason} for name, reason in self.not_judged.items()],
        }


def _distance(column: ColumnChange) -> float:
    """The larger of the change in the missing share and the distance between the values, from 0 to 1."""
    before, after = column.missing
    return max(abs(after.value - before.value), column.distance)


def detect_drift(table: Frames, among: Mask, layout: TrainingLayout) -> Drift:
    """Compare served rows with a release's profile. Their labels may be late, so missing ones are no news."""
    drift = compare_rows(table, among, Reference(layout))
    labels = layout.transform.named("target")
    findings = [item for item in drift.findings if not (item.column in labels and item.kind == "missing")]
    return replace(drift, findings=findings)


def compare_rows(
    table: Frames,
    among: Mask,
    reference: Reference,
    overlap: Overlap | None = None,
    unread: pd.DataFrame | None = None,
) -> Drift:
    """Compare the masked rows of a table that is aligned with the reference.

    The rows that are new since the reference are judged by themselves. If any of the others were changed or
    removed, then what is left of those is judged too.

    `overlap` says which rows the reference has, and `unread` has the cells that could not be read.
    """
    old = reference.profile
    is_old = np.zeros(len(table), bool) if overlap is None else among & (overlap.source >= 0)
    is_new = among & ~is_old
    counts = _row_counts(old.rows, is_new, is_old, overlap)

    def judge(rows: Mask, origin: Origin) -> Judgement:
        return find_drift(old, _batch(table, rows, reference, unread, origin), reference.layout.transform)

    judgement = Judgement([], [], {})
    if is_new.any():
        judgement = judge(is_new, "appended" if is_old.any() else "separate")
    are_revised = (counts["changed"] or counts["removed"]) and is_old.sum() >= MANY_KEPT * old.rows
    if are_revised or (is_old.any() and not is_new.any()):
        is_whole = (counts["removed"] or 0) <= FEW_REMOVED * old.rows
        remains = judge(is_old, "revised" if is_whole else "remainder")
        judgement = _joined(judgement, remains) if is_new.any() else remains

    absent = [name for name in reference.layout.transform.features if name not in table.first]
    findings = [DriftFinding(name, "absent", 1.0, "the column is gone") for name in absent]
    findings += sorted(judgement.findings, key=lambda finding: -finding.size)
    not_judged = _not_judged(reference, judgement.columns, set(table.first.columns))
    return Drift(findings, counts, judgement.columns, judgement.moving, not_judged)


def _row_counts(reference: int, is_new: Mask, is_old: Mask, overlap: Overlap | None) -> dict[str, int | None]:
    new = int(is_new.sum())
    old = int(is_old.sum())
    counts: dict[str, int | None] = {"reference": reference, "new": new + old, "judged": new}
    if overlap is None:
        return counts | dict.fromkeys(("unchanged", "changed", "removed"))
    changed = int((overlap.changed & is_old).sum())
    return counts | {"unchanged": old - changed, "changed": changed, "removed": overlap.removed}


def _batch(
    table: Frames, rows: Mask, reference: Reference, unread: pd.DataFrame | None, origin: Origin
) -> JudgedRows:
    """Read a sample of the rows, with numbers wherever the reference has them."""
    sampled = sample_mask(rows, JUDGED_ROWS)
    kinds: dict[Any, Kind] = {
        name: "number" if column.is_number and column.present else "code"
        for name, column in reference.profile.columns.items()
    }
    sample, failures = conform(collect(table, sampled), kinds)
    cells = list(zip(failures["column"], failures["value"], strict=True))
    if unread is not None and len(unread):
        in_sample = unread[sampled[unread["row"].to_numpy(np.int64)]]
        cells += zip(in_sample["column"], in_sample["value"], strict=True)
    name_of_text = {str(name): name for name in kinds}
    unreadable: dict[Any, list[str]] = {}
    for column, value in cells:
        unreadable.setdefault(name_of_text.get(column), []).append(value)
    if origin != "appended":
        sample = _without_empty_label(sample, reference)
    return JudgedRows(sample, int(rows.sum()), unreadable, reference.unreadable, origin)


def _without_empty_label(sample: pd.DataFrame, reference: Reference) -> pd.DataFrame:
    """A label column without any label stands for rows that have none yet."""
    labels = [name for name in reference.layout.transform.named("target") if name in sample]
    empty = [name for name in labels if sample[name].isna().all()]
    return sample.drop(columns=empty) if empty else sample


def _joined(new: Judgement, remains: Judgement) -> Judgement:
    """Add the findings in the reference's own rows, for the columns that have none in the new rows."""
    drifted = {finding.column for finding in new.findings}
    added = [finding for finding in remains.findings if finding.column not in drifted]
    named = {finding.column for finding in added}
    return Judgement(
        new.findings + [finding._replace(message=AMONG_OLD_ROWS + finding.message) for finding in added],
        [name for name in new.moving if name not in named],
        new.columns | {name: remains.columns[name] for name in named},
    )


def _not_judged(
    reference: Reference, compared: Mapping[Any, ColumnChange], present: set[Any]
) -> dict[Any, str]:
    """Why the values of each remaining column were not compared."""
    reasons = {}
    old = reference.profile
    transform = reference.layout.transform
    for name in transform.named("id"):
        reasons[name] = "IDs"
    for name, column in old.columns.items():
        if name in reasons:
            continue
        if name not in compared:
            if name in present or name not in transform.features:
                reasons[name] = "empty in the new rows" if name in present else "not in the new rows"
        elif not column.present:
            if len(compared[name].ordered):
                reasons[name] = "empty in the reference"
        elif name in old.grouping.names or column.role == "group":
            reasons[name] = "groups (gaps are counted)"
        elif not column.values and name != old.timing.date:
            reasons[name] = "dates, text or weights (gaps are counted)"
    return reasons


def table_as_reference(
    source: Input,
    settings: Settings,
    engine: Engine = serial_engine,
    known_roles: Mapping[Any, Role] = {},
) -> Reference:
    """Read, profile and record a table, which needs no target. Cells that cannot be read count as missing."""
    name = name_of(source, "the reference")
    reading = reading_of(settings)
    table, unread = open_input(source, settings, reading, None, engine)
    among = np.ones(len(table), bool)
    columns = table.first.columns
    numbers = number_columns(table.first)
    ranges = column_ranges(table, numbers, among).by_name(numbers)
    raise_if_invalid(infinity_failures(table, ranges), name, "A reference must have finite numbers.")

    given = by_column(known_roles, columns) if known_roles else given_roles(settings, columns, name)
    given = {column: role for column, role in given.items() if role not in NUMBERS or column in ranges}

    def column_for(wanted: Any, purpose: str) -> Any:
        """With `known_roles`, the settings are those of another table, whose columns this one may lack."""
        return find_column(wanted, columns) if known_roles else require_column(wanted, columns, purpose, name)

    time = None if settings.split.time is None else column_for(settings.split.time, "time")
    if time is not None:
        given.setdefault(time, "carried")
    entities = settings.validate.entity and [
        column_for(wanted, "entity") for wanted in settings.validate.entity
    ]
    roles = infer_roles(table.first.iloc[:INFERENCE_ROWS], ranges, given)
    for target in (column for column, role in roles.items() if role == "target"):
        table = table.view(partial(with_normalized_labels, target))

    table = table.view(partial(with_categories, [c for c, role in roles.items() if role == "categorical"]))
    transform = fit_transform(table, roles, among, ranges)
    if transform.named("carried", "group"):  # blank text is missing, as it will be in the new rows
        table = align(table, TrainingLayout(transform, False, [])).table
    profile = profile_with_rules(table, transform, among, settings.oversample.learn_rules, time, entities)
    classes = [value for target in transform.named("target") for value in profile.columns[target].values]
    layout = TrainingLayout(transform, False, classes, reading, profile=profile)
    unreadable = unread["column"].value_counts().to_dict()
    return Reference(layout, RowRecord.of(table, transform), unreadable=unreadable)


def with_categories(names: Collection[Any], frame: pd.DataFrame) -> pd.DataFrame:
    """Number the levels of these columns once, as every pass over Python's strings is slow."""
    slow = [name for name, dtype in frame.dtypes.items() if name in names and dtype == np.dtype(object)]
    if not slow or not frame.columns.is_unique:
        return frame
    frame = frame.copy(deep=False)
    for name in slow:
        with suppress(TypeError):  # lists
            codes, levels = pd.factorize(frame[name])
            if kind_of(levels.to_series()) == "text":
                frame[name] = pd.Categorical.from_codes(codes, levels, validate=False)
    return frame
