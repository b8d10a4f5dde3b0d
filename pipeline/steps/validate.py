"""The validate step: read the table, collect every failure, and settle its classes and column roles."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask
from ..blocks.column_arrays import Ranges, column_ranges
from ..blocks.frames import Frames, collect, read_column
from ..blocks.table import Engine, serial_engine
from ..errors import DataError, SettingsError, listing
from ..io.failures import join_failures, make_failures
from ..io.kinds import INFERENCE_ROWS, Kind, Reading
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..settings import Settings
from ..validation.labels import (
    check_classes,
    drop_empty_classes,
    missing_label_markers,
    read_labels,
    with_normalized_labels,
)
from ..validation.roles import NUMBERS, Role, given_roles, infer_roles, named_roles, require_column
from ..validation.schemas.load import load_schema
from ..validation.schemas.schema import Schema
from ..validation.sparse import SparseInput, validate_sparse
from ..validation.table_checks import check_set_aside, find_failures, merge_failures
from ..validation.times import Timeline, late_label_notes, read_timeline, unsettled_rows
from ..validation.validated import Validated
from .alignment import with_tidy_categories

KIND_OF_ROLE: dict[Role, Kind] = {"numeric": "number", "integer": "integer", "weight": "number"}
GUESSES: dict[Role, str] = {
    "id": "Taken for IDs, so no features, and empty in synthetic rows",
    "carried": "Taken for dates, codes or free text, so no features, and copied to synthetic rows",
    "group": "Taken for a group, so no feature",
    "weight": "Taken for sample weights, so no feature",
}


def schema_of(settings: Settings) -> Schema | None:
    """Load the schema that the settings name, if any."""
    return load_schema(settings.validate.schema) if settings.validate.schema else None


def reading_of(settings: Settings) -> Reading:
    """What the settings say about reading the input."""
    return Reading(settings.validate.encoding, settings.validate.header)


def validate(
    data: Input | SparseInput,
    settings: Settings,
    schema: Schema | None,
    engine: Engine = serial_engine,
    known_roles: Mapping[Any, Role] = {},
) -> Validated:
    """Read and check the input. Raises DataError for invalid rows, unless `set_aside` allows them.

    `known_roles` is for rows that passed validation before, as a release's have. Their roles are not inferred
    again, and their classes are not questioned.
    """
    if isinstance(data, SparseInput):
        return validate_sparse(data, settings)
    name = name_of(data)
    if settings.validate.target is None:
        raise SettingsError("Name the column that holds the class, as validate.target.")
    reading = reading_of(settings)
    table, unread = open_input(data, settings, reading, schema, engine, known_roles)
    columns = table.first.columns
    opened = Validated(
        name=name,
        table=table,
        roles=given_roles(settings, columns, name) | dict(known_roles),
        classes=[],
        labels=np.empty(0, np.int32),
        failures=unread,
        notes=tuple(reading.notes),
        reading=reading,
        time=_time_column(settings, columns, name),
        gap=settings.split.gap,
        entities=_named_entities(settings, columns, name),
    )
    labelled = _with_labels(opened, settings, schema, passed_before=bool(known_roles))
    copying = bool(known_roles) or settings.oversample.method in ("duplicate", "none")
    # The owner of a DataFrame will give a model the same text later, so only a file's is tidied.
    return _with_roles(labelled, settings, schema, copying, tidy=not isinstance(data, pd.DataFrame))


def _with_labels(
    data: Validated, settings: Settings, schema: Schema | None, passed_before: bool
) -> Validated:
    """Find the classes and the invalid rows. The rows that take no part get the label -1."""
    table = data.table
    notes = list(data.notes)
    classes, labels, untidy = read_labels(read_column(table, data.target))
    if untidy:
        table = table.view(partial(with_normalized_labels, data.target))
        notes.append("Labels that differed only by outer spaces are one class.")
    failures, ranges = find_failures(table, data.failures, schema, target=data.target)
    markers = [] if passed_before or _lists(schema, data.target) else missing_label_markers(classes)
    if markers or labels.min() < 0:
        failures = merge_failures(failures, _label_failures(data.target, classes, labels, markers))

    timeline = None if passed_before else _timeline(data)
    if timeline is not None and settings.split.label_delay:
        unsettled, note = unsettled_rows(timeline, settings.split.label_delay, data.name)
        # Their labels may still be empty. They are validated once they take part.
        failures = failures[~failures["row"].isin(np.flatnonzero(unsettled))].reset_index(drop=True)
        labels[unsettled] = -1
        notes.append(note)
    if len(failures):
        notes.append(check_set_aside(failures, len(table), settings.validate.set_aside, data.name))
        labels[failures["row"].to_numpy(np.int64)] = -1
    if labels.min() < 0:
        ranges = column_ranges(table, list(ranges), labels >= 0).by_name(list(ranges))

    classes, labels = drop_empty_classes(classes, labels)
    if not passed_before:
        check_classes(classes, labels, data.target, data.name)
    if timeline is not None:
        notes += late_label_notes(timeline, labels, classes)
    return replace(
        data,
        table=table,
        classes=classes,
        labels=labels,
        failures=failures,
        notes=tuple(notes),
        ranges=ranges,
    )


def _with_roles(
    data: Validated, settings: Settings, schema: Schema | None, copying: bool, tidy: bool
) -> Validated:
    """Infer the roles that were not given, and give each column the dtype that its role needs."""
    table = data.table
    notes = list(data.notes)
    head = _head(table, data.labels >= 0)
    given = _implied_roles(settings, schema, head, data.name) | data.roles
    roles = infer_roles(head, data.ranges, given, data.reading.units)
    _check_roles(roles, data.ranges, data.name, copying)
    unnamed = [name for name in roles if name not in data.roles and name != data.time]
    for role, note in GUESSES.items():
        guessed = [name for name in unnamed if roles[name] == role]
        if guessed:
            notes.append(f"{note}: {listing(guessed, len(guessed))}.")
    # Only a schema that allows fractions lets them through, and it has the last word.
    if fractional := [name for name in data.named("integer") if not data.ranges[name].whole]:
        roles |= dict.fromkeys(fractional, "numeric")
        notes.append(
            f"Named as integer, but treated as numeric, as they have fractions: {listing(fractional)}."
        )
    if tidy:
        table = with_tidy_categories(table, head, [name for name in roles if roles[name] == "categorical"])
    if widened := _widened_dtypes(head, roles, data.ranges):
        table = table.view(lambda frame: frame.astype({n: t for n, t in widened.items() if n in frame}))
    return replace(data, table=table, roles=roles, notes=tuple(notes))


def _lists(schema: Schema | None, target: Any) -> bool:
    return schema is not None and any(find_column(name, [target]) is not None for name in schema.listed)


def _label_failures(target: Any, classes: list[Any], labels: Codes, markers: list[Any]) -> pd.DataFrame:
    """A failure for each row whose label is empty, or is one of the `markers` of a missing value."""
    empty = np.flatnonzero(labels < 0)
    marked = np.flatnonzero(np.isin(labels, [classes.index(name) for name in markers]))
    rule = "is a missing label (if it is a class, rename it or list it in a schema)"
    return join_failures(
        [
            make_failures(empty, target, [""] * len(empty), "must not be empty"),
            make_failures(marked, target, [classes[label] for label in labels[marked]], rule),
        ]
    )


def _time_column(settings: Settings, columns: Iterable[Any], source: str) -> Any:
    """The column that orders the rows, or None. The settings that measure time need one."""
    if settings.split.time is not None:
        return require_column(settings.split.time, columns, "time", source)
    for setting in ("test_from", "gap", "label_delay"):
        if getattr(settings.split, setting):
            raise SettingsError(
                f"{setting} needs to know each row's time. Name that column as time (--time)."
            )
    return None


def _timeline(data: Validated) -> Timeline | None:
    """The rows' times. A row without one may yet be set aside, so the split refuses it, not this."""
    if data.time is None:
        return None
    times = read_column(data.table, data.time)
    return read_timeline(times, times.notna().to_numpy() | times.isna().all(), data.name)


def _named_entities(settings: Settings, columns: Iterable[Any], source: str) -> tuple[Any, ...] | None:
    if settings.validate.entity is None:
        return None
    return tuple(require_column(name, columns, "entity", source) for name in settings.validate.entity)


def open_input(
    data: Input,
    settings: Settings,
    reading: Reading,
    schema: Schema | None,
    engine: Engine,
    known_roles: Mapping[Any, Role] = {},
) -> tuple[Frames, pd.DataFrame]:
    """Open a table, reading each column as its role or the schema requires. Also return the unread cells."""
    named = named_roles(settings)
    kinds = {str(column): KIND_OF_ROLE[role] for column, role in named if role in KIND_OF_ROLE}
    kinds |= schema.kinds if schema else {str(c): "code" for c in known_roles}
    codes = [column for column, role in named if role in ("target", "carried")]
    for code in codes + [settings.split.time] * (settings.split.time is not None):
        if find_column(str(code), kinds) is None:
            kinds[str(code)] = "code"
    verbatim = [str(column) for column, role in named if role in ("categorical", "id", "group")]
    required = [str(column) for column, role in named if role == "target"]
    return open_table(data, reading, kinds, required, verbatim, engine)


def _head(table: Frames, valid: Mask) -> pd.DataFrame:
    """The first valid rows, from which roles are inferred."""
    if table.in_memory is not None and valid[:INFERENCE_ROWS].all():
        return table.in_memory.iloc[:INFERENCE_ROWS]
    return collect(table, valid & (np.cumsum(valid, dtype=np.int32) <= INFERENCE_ROWS))


def _implied_roles(
    settings: Settings, schema: Schema | None, head: pd.DataFrame, source: str
) -> dict[Any, Role]:
    """The roles that follow from the schema and from the time column."""
    roles: dict[Any, Role] = {}
    if schema:
        roles |= {find_column(name, head.columns): "categorical" for name in schema.listed}
        roles |= {find_column(key[0], head.columns): "id" for key in schema.unique if len(key) == 1}
    if settings.split.time is not None:
        roles[require_column(settings.split.time, head.columns, "time", source)] = "carried"
    return roles


def _check_roles(roles: Mapping[Any, Role], ranges: Mapping[Any, Ranges], source: str, copying: bool) -> None:
    for name, role in roles.items():
        if role in KIND_OF_ROLE and name not in ranges:
            raise SettingsError(f"Column {name!r} is named as {role}, but does not hold numbers.")
        if role == "weight" and (ranges[name].missing or ranges[name].low < 0):
            raise DataError(
                f"In {source}, the weights in {name!r} are missing or negative. Give each row one."
            )
    if not any(role in (*NUMBERS, "categorical") for role in roles.values()) and not (
        copying and len(roles) > 1
    ):
        raise DataError(
            f"There is no number or category column to balance on in {source}. Name one as categorical, "
            "or copy rows with method duplicate."
        )


def _widened_dtypes(
    head: pd.DataFrame, roles: Mapping[Any, Role], ranges: Mapping[Any, Ranges]
) -> dict[Any, str]:
    """The dtypes that must change to hold synthetic rows: missing IDs, and fractions in an integer column."""
    types = {}
    for name, dtype in head.dtypes.items():
        if roles[name] == "numeric" and dtype.kind in "iu" and not np.isnan(ranges[name].low):
            types[name] = "float64"
        elif roles[name] == "id" and isinstance(dtype, np.dtype) and dtype.kind in "iub":
            types[name] = str(pd.array(np.empty(0, dtype)).dtype)
    return types
