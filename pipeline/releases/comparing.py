"""Compare a table or a release with another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.locations import Location
from ..blocks.table import Engine, serial_engine
from ..errors import DataError, SettingsError, listing
from ..io.names import find_column
from ..io.open_table import Input, as_input, name_of
from ..settings import SECTION_OF, Settings
from ..steps.alignment import align, open_aligned
from ..steps.drift import Drift, detect_drift, table_as_reference
from ..steps.layout import TrainingLayout
from ..steps.validate import reading_of
from ..validation.roles import Role
from .loading import Release, load_release
from .manifest import MANIFEST
from .withholding import is_withheld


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
) -> TrainingLayout:
    """The layout and profile of a release or a table. A table's columns take the `known_roles`."""
    if isinstance(side, Release):
        return side._profiled
    return table_as_reference(side, settings, engine, known_roles)


def compare_sides(
    old: Release | Input, new: Release | Input, settings: Settings, engine: Engine = serial_engine
) -> tuple[Drift, dict[str, Any]]:
    """Return the drift from `old` to `new`, and its report. A release stands for its real training rows."""
    target = settings.validate.target
    for side in (old, new):
        if isinstance(side, Release) and target is not None and find_column(target, [side.target]) is None:
            raise SettingsError(f"The target of {side_name(side, '')} is {side.target!r}, not {target!r}.")
    roles = {item.name: item.role for item in new.transform.columns} if isinstance(new, Release) else {}
    reference = as_reference(old, settings, engine, roles)
    if isinstance(new, Release):
        aligned = align(new._real_rows(engine), reference)
    else:
        given, stored = reading_of(settings), reference.reading
        reading = replace(
            stored, encoding=given.encoding or stored.encoding, header=given.header and stored.header
        )
        aligned = open_aligned(new, reference, reading, fractions=True, engine=engine)
    names = side_name(old, "the reference"), side_name(new, "the new table")
    if not any(name in aligned.table.first for name in reference.transform.features):
        columns = listing([*aligned.table.first, *aligned.added])
        raise DataError(f"No feature of {names[0]} is in {names[1]}, whose columns are {columns}.")
    drift = detect_drift(aligned.table, np.ones(len(aligned.table), bool), reference)
    report = {"reference": names[0], "new": names[1], **drift.report, "added": aligned.added}
    report["unreadable"] = aligned.unread["column"].value_counts().to_dict()
    both = isinstance(old, Release) and isinstance(new, Release)
    for key, facts in (("settings", _settings), ("counts", _counts)):
        before, after = (facts(old), facts(new)) if both else ({}, {})  # type: ignore[arg-type]
        shared = [name for name in before | after if key == "counts" or (name in before and name in after)]
        report[key] = [
            {"name": name, "reference": before.get(name), "new": after.get(name)}
            for name in shared
            if before.get(name) != after.get(name)
        ]
    return drift, report


def _settings(release: Release) -> dict[str, Any]:
    """The settings by their dotted names. Those that an older version did not have take their defaults."""
    flat = release._settings.flat()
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
