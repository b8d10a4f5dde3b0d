"""Compare a table or a release with another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.locations import Location
from ..blocks.table import Engine, serial_engine
from ..errors import DataError, SettingsError, listing
from ..io.names import find_column
from ..io.open_table import Input, as_input, name_of
from ..settings import SECTION_OF, Settings
from ..statistics.row_record import Overlap, hashed_columns
from ..steps.alignment import Aligned, align, open_aligned
from ..steps.drift import Drift, Reference, compare_rows, table_as_reference, with_categories
from ..steps.validate import reading_of
from ..validation.roles import Role
from .loading import Release, load_release
from .manifest import MANIFEST, is_withheld
from .reference import ROWS, real_rows, record_of, release_as_reference


def open_side(given: Any) -> Release | Input:
    """A release if `given` is one or its folder, and otherwise a table."""
    source = given if isinstance(given, Release) else as_input(given)
    if isinstance(source, Location) and source.is_dir():
        is_release = (source / MANIFEST).exists() or is_withheld(source)
        return load_release(source) if is_release else source
    return source


def side_name(side: Release | Input, otherwise: str) -> str:
    """What messages call a release or a table."""
    return f"release {side.id[:10]}" if isinstance(side, Release) else name_of(side, otherwise)


def as_reference(
    side: Release | Input, settings: Settings, engine: Engine, known_roles: Mapping[Any, Role] = {}
) -> Reference:
    """A release's input or a table as a reference. A table's columns take the `known_roles`."""
    if isinstance(side, Release):
        return release_as_reference(side, engine)
    return table_as_reference(side, settings, engine, known_roles)


def compare_sides(
    old: Release | Input, new: Release | Input, settings: Settings, engine: Engine = serial_engine
) -> tuple[Drift, dict[str, Any]]:
    """Return the drift from `old` to `new`, and its report. A release stands for its input."""
    target = settings.validate.target
    for side in (old, new):
        if isinstance(side, Release) and target is not None and find_column(target, [side.target]) is None:
            raise SettingsError(f"The target of {side_name(side, '')} is {side.target!r}, not {target!r}.")
    roles = {item.name: item.role for item in new.transform.columns} if isinstance(new, Release) else {}
    reference = as_reference(old, settings, engine, roles)
    if isinstance(new, Release):
        aligned, overlap = _aligned_release(new, reference, engine)
    else:
        aligned = _aligned_table(new, reference, settings, engine)
        overlap = reference.overlap(aligned.table)

    old_name = side_name(old, "the reference")
    new_name = side_name(new, "the new table")
    if not any(name in aligned.table.first for name in reference.layout.transform.features):
        columns = listing([*aligned.table.first, *aligned.added])
        raise DataError(f"No feature of {old_name} is in {new_name}, whose columns are {columns}.")
    drift = compare_rows(aligned.table, np.ones(len(aligned.table), bool), reference, overlap, aligned.unread)
    report = drift_report(drift, old_name, new_name, aligned)
    report["settings"] = []
    report["counts"] = []
    if isinstance(old, Release) and isinstance(new, Release):
        shared = _settings(old).keys() & _settings(new).keys()
        report["settings"] = [c for c in _changes(_settings(old), _settings(new)) if c["name"] in shared]
        report["counts"] = _changes(_counts(old), _counts(new))
    return drift, report


def drift_report(drift: Drift, old_name: str, new_name: str, aligned: Aligned) -> dict[str, Any]:
    """The report of a comparison, with the names of both sides and the columns that the reference lacks."""
    report = {"reference": old_name, "new": new_name, **drift.report, "added": aligned.added}
    added = [{"column": name, "reason": "not in the reference"} for name in aligned.added]
    report["not_judged"] = [*added, *report["not_judged"]]
    report["unreadable"] = aligned.unread["column"].value_counts().to_dict()
    return report


def _aligned_table(table: Input, reference: Reference, settings: Settings, engine: Engine) -> Aligned:
    given = reading_of(settings)
    stored = reference.layout.reading
    reading = replace(
        stored, encoding=given.encoding or stored.encoding, header=given.header and stored.header
    )
    if isinstance(table, pd.DataFrame):
        table = with_categories(reference.layout.transform.named("categorical"), table)
    return open_aligned(table, reference.open_layout, reading, fractions=True, engine=engine)


def _aligned_release(
    release: Release, reference: Reference, engine: Engine
) -> tuple[Aligned, Overlap | None]:
    """A release's rows, and which of them the reference has. Its own record also knows their IDs."""
    table, lineage = real_rows(release, engine)
    aligned = align(table, reference.open_layout)
    record = reference.record
    if (
        record is None
        or ROWS not in release.manifest["files"]
        or record.columns != hashed_columns(release.transform)
    ):
        return aligned, reference.overlap(aligned.table)
    overlap = record.overlap_of_hashes(record_of(release).rows)
    rows = lineage["source_row"].to_numpy(np.int64)
    return aligned, overlap and Overlap(overlap.source[rows], overlap.changed[rows], overlap.removed)


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "reference": before.get(name), "new": after.get(name)}
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]


def _settings(release: Release) -> dict[str, Any]:
    """The settings by their dotted names. Those that an older version did not have take their defaults."""
    flat = release.settings.flat()
    return {"version": release.manifest["steelyard"]} | {
        f"{SECTION_OF[name]}.{name}".lstrip("."): value for name, value in flat.items() if name != "version"
    }


def _counts(release: Release) -> dict[str, int]:
    return {
        f"{key} rows of class {item['class']!r}": count
        for item in release.manifest["classes"]
        for key, count in item.items()
        if key != "class" and count
    }
