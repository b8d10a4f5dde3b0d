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
from ..io.kinds import INFERENCE_ROWS, Kind
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..io.reading import Reading
from ..settings import Settings
from ..validation.labels import (
    check_classes,
    drop_empty_classes,
    missing_label_markers,
    read_labels,
    with_normalized_labels,
)
from ..validation.late_labels import late_label_notes, unsettled_rows
from ..validation.roles import NUMBERS, Role, given_roles, infer_roles, named_roles, require_column
from ..validation.schemas.load import load_schema
from ..validation.schemas.schema import Schema
from ..validation.set_aside import check_set_aside
from ..validation.sparse import SparseInput, validate_sparse
from ..validation.table_checks import find_failures, merge_failures
from ..validation.times import read_timeline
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
    name, target = name_of(data), settings.validate.target
    if target is None:
        raise SettingsError("Name the column that holds the class, as validate.target.")
    reading = reading_of(settings)
    table, unread = open_input(data, settings, reading, schema, engine, known_roles)

    columns = table.first.columns
    given = given_roles(settings, columns, name) | dict(known_roles)
    target = require_column(target, columns, "target", name)
    classes, labels, untidy = read_labels(read_column(table, target))
    if untidy:
        table = table.view(partial(with_normalized_labels, target))
    failures, ranges = find_failures(table, unread, schema, target=target)
    markers = [] if known_roles or _lists(schema, target) else missing_label_markers(classes)
    if markers or labels.min() < 0:
        failures = merge_failures(failures, _label_failures(target, classes, labels, markers))
    notes = [*reading.notes, *["Labels that differed only by outer spaces are one class."] * untidy]
    time = _time_column(settings, columns, name)
    if settings.split.label_delay and not known_roles:
        unsettled, note = _unsettled(read_column(table, time), settings.split.label_delay, name)
        # Their labels may still be empty. They are validated once they take part.
        failures = failures[~failures["row"].isin(np.flatnonzero(unsettled))].reset_index(drop=True)
        labels[unsettled] = -1
        notes.append(note)
    if len(failures):
        notes.append(check_set_aside(failures, len(table), settings.validate.set_aside, name))
        labels[failures["row"].to_numpy(np.int64)] = -1
    if labels.min() < 0:
        ranges = column_ranges(table, list(ranges), labels >= 0).by_name(list(ranges))
    classes, labels = drop_empty_classes(classes, labels)
    if not known_roles:
        check_classes(classes, labels, target, name)

    head = _head(table, labels >= 0)
    roles = infer_roles(head, ranges, _implied_roles(settings, schema, head, name) | given, reading.units)
    _check_roles(
        roles, ranges, name, bool(known_roles) or settings.oversample.method in ("duplicate", "none")
    )
    if time is not None and not known_roles:
        notes += late_label_notes(read_timeline(read_column(table, time), labels >= 0, name), labels, classes)
    for role, note in GUESSES.items():
        if guessed := [c for c, found in roles.items() if found == role and c not in given and c != time]:
            notes.append(f"{note}: {listing(guessed, len(guessed))}.")
    if not isinstance(data, pd.DataFrame):  # whose owner will give a model the same text later
        table = with_tidy_categories(table, head, [c for c, role in roles.items() if role == "categorical"])
    if widened := _widened_dtypes(head, roles, ranges):
        table = table.view(lambda frame: frame.astype({n: t for n, t in widened.items() if n in frame}))
    validated = Validated(name, table, roles, classes, labels, failures, tuple(notes), ranges, reading, time)
    return replace(validated, gap=settings.split.gap, entities=_named_entities(settings, columns, name))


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


def _unsettled(times: "pd.Series[Any]", delay: str | float, source: str) -> tuple[Mask, str]:
    """A row without a time may yet be set aside, so it is not refused here."""
    needed = times.notna().to_numpy() | times.isna().all()
    return unsettled_rows(read_timeline(times, needed, source), delay, source)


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
