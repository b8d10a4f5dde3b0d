"""Validate: read the table, collect every failure, and settle classes and column roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Codes, Mask
from ..blocks.frames import Frames, collect, column, masked
from ..blocks.table import Engine, in_turn
from ..errors import DataError, SettingsError, listing
from ..settings import Settings
from ..space.panels import Ranges, survey
from ..tables import failures as failing
from ..tables.cells import Kind, find_column
from ..tables.checks import against_schema, infinite
from ..tables.files.reading import Reading
from ..tables.labels import present, read_labels, refuse_unusable, tidied
from ..tables.opening import Input, name_of, open_table
from ..tables.roles import (
    NUMBERS,
    SAMPLE,
    Role,
    given_roles,
    infer_roles,
    named_roles,
    number_columns,
    require_column,
)
from ..tables.schemas.load import load_schema

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema

KIND_OF_ROLE: dict[Role, Kind] = {"numeric": "number", "integer": "integer", "weight": "number"}
GUESSES: dict[Role, str] = {
    "id": "Taken for IDs, so no features, and empty in synthetic rows",
    "carried": "Taken for dates, codes or free text, so no features, and copied to synthetic rows",
    "group": "Taken for a group, so no feature, and kept on one side of a split",
    "weight": "Taken for sample weights, so no feature",
}


@dataclass(frozen=True)
class Validated:
    """The whole input. Rows that were set aside stay in `table`, with the label -1."""

    name: str
    table: Frames
    roles: dict[Any, Role]
    classes: list[Any]
    labels: Codes
    failures: pd.DataFrame
    notes: tuple[str, ...] = ()
    ranges: Mapping[Any, Ranges] = field(default_factory=dict)  # of the valid rows, where known
    reading: Reading = field(default_factory=Reading)
    time: Any = None  # the column that orders the rows

    def named(self, *roles: Role) -> list[Any]:
        return [name for name, role in self.roles.items() if role in roles]


class InvalidRowsError(DataError):
    """The message shows the first failures; `failures` has them all."""

    def __init__(self, message: str, failures: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.failures = failures


def schema_of(settings: Settings) -> "Schema | None":
    return load_schema(settings.validate.schema) if settings.validate.schema else None


def reading_of(settings: Settings) -> Reading:
    return Reading(settings.validate.encoding, settings.validate.header)


def examine(
    table: Frames,
    unread: pd.DataFrame,
    schema: "Schema | None",
    without: Collection[Any] = (),
    target: Any = None,
) -> tuple[pd.DataFrame, dict[Any, Ranges]]:
    """Every failure of an opened table, one for each cell that could not be read; and its numbers' ranges."""
    numbers = [name for name in number_columns(table.first) if name != target]
    ranges = survey(table, numbers, np.ones(len(table), bool)).by_name(numbers)
    failures = failing.collect([unread, infinite(table, ranges)])
    if schema:
        failures = _unless_known(failures, against_schema(table, schema, without))
    return failures, ranges


def _unless_known(known: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    if len(known) and len(more):
        cells = ["row", "column"]
        more = more[~pd.MultiIndex.from_frame(more[cells]).isin(pd.MultiIndex.from_frame(known[cells]))]
    return failing.collect([known, more])


def refuse(failures: pd.DataFrame, source: str, remedy: str) -> None:
    if len(failures):
        raise InvalidRowsError(f"{failing.describe(failures, source)}\n{remedy}", failures)


def validate(data: Input, settings: Settings, schema: "Schema | None", engine: Engine = in_turn) -> Validated:
    name, target = name_of(data), settings.validate.target
    if target is None:
        raise SettingsError("Name the column that holds the class, as validate.target.")
    named = named_roles(settings)
    kinds = {str(column): KIND_OF_ROLE[role] for column, role in named if role in KIND_OF_ROLE}
    kinds |= schema.kinds if schema else {}
    codes = [column for column, role in named if role in ("target", "carried")]
    for code in codes + [settings.split.time] * (settings.split.time is not None):
        if find_column(str(code), kinds) is None:
            kinds[str(code)] = "code"
    verbatim = [str(column) for column, role in named if role in ("categorical", "id", "group")]
    reading = reading_of(settings)
    table, unread = open_table(data, reading, kinds, [str(target)], verbatim, engine)

    columns = table.first.columns
    given = given_roles(settings, columns, name)
    target = require_column(target, columns, "target", name)
    classes, labels, untidy = read_labels(column(table, target))
    if untidy:
        table = table.view(partial(_with_tidy_labels, target))
    failures, ranges = examine(table, unread, schema, target=target)
    unlabelled = np.flatnonzero(labels < 0)
    if len(unlabelled):
        empty = failing.failures(unlabelled, target, [""] * len(unlabelled), "must not be empty")
        failures = _unless_known(failures, empty)
    notes = [*reading.notes, *["Labels that differed only by outer spaces are one class."] * untidy]
    if len(failures):
        notes.append(_set_aside(failures, len(table), settings.validate.set_aside, name))
        labels[failures["row"].to_numpy(np.int64)] = -1
        ranges = survey(table, list(ranges), labels >= 0).by_name(list(ranges))
    classes, labels = present(classes, labels)
    refuse_unusable(classes, labels, target, name)

    head = _head(table, labels >= 0)
    roles = infer_roles(head, ranges, _implied(settings, schema, head, name) | given)
    _refuse_roles(roles, ranges, name, settings.oversample.method in ("duplicate", "none"))
    time = settings.split.time if settings.split.time is None else find_column(settings.split.time, roles)
    for role, note in GUESSES.items():
        if guessed := [c for c, found in roles.items() if found == role and c not in given and c != time]:
            notes.append(f"{note}: {listing(guessed, len(guessed))}.")
    if widened := _widened(head, roles, ranges):
        table = table.view(lambda frame: frame.astype({n: t for n, t in widened.items() if n in frame}))
    return Validated(name, table, roles, classes, labels, failures, tuple(notes), ranges, reading, time)


def drafted(data: Validated) -> str:
    """A YAML schema that fits the valid rows."""
    from ..tables.schemas.draft import draft_schema

    return draft_schema(masked(data.table, data.labels >= 0).blocks(), data.named("target")[0], data.roles)


def _with_tidy_labels(target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    if target in frame:
        frame[target] = tidied(frame[target])
    return frame


def _set_aside(failures: pd.DataFrame, rows: int, allowed: float, source: str) -> str:
    """A note on the rows to set aside, or the error if they may not be."""
    count = failures["row"].nunique()
    if failures["row"].hasnans:
        refuse(failures, source, "Mend the table or the schema.")
    if count > allowed * rows + 1e-9:
        option = f"and it allows {allowed * 100:g}%"
        refuse(
            failures,
            source,
            f"Mend these rows, or raise set_aside (--set-aside): they are {count / rows:.2%}, {option}.",
        )
    return f"{count:,} invalid row{'s were' if count > 1 else ' was'} set aside."


def _head(table: Frames, valid: Mask) -> pd.DataFrame:
    if table.held is not None and valid[:SAMPLE].all():
        return table.held.iloc[:SAMPLE]
    return collect(table, valid & (np.cumsum(valid, dtype=np.int32) <= SAMPLE))


def _implied(settings: Settings, schema: "Schema | None", head: pd.DataFrame, source: str) -> dict[Any, Role]:
    """Roles that follow from the schema and the split."""
    roles: dict[Any, Role] = {}
    if schema:
        roles |= {find_column(name, head.columns): "categorical" for name in schema.listed}
        roles |= {find_column(key[0], head.columns): "id" for key in schema.unique if len(key) == 1}
    if settings.split.time is not None:
        roles[require_column(settings.split.time, head.columns, "time", source)] = "carried"
    return roles


def _refuse_roles(
    roles: Mapping[Any, Role], ranges: Mapping[Any, Ranges], source: str, copying: bool
) -> None:
    for name, role in roles.items():
        if role in KIND_OF_ROLE and name not in ranges:
            raise SettingsError(f"Column {name!r} is named as {role}, but does not hold numbers.")
        if role == "weight" and (ranges[name].gaps or ranges[name].low < 0):
            raise DataError(
                f"In {source}, the weights in {name!r} have gaps or are negative. Give each row one."
            )
    if not any(role in (*NUMBERS, "categorical") for role in roles.values()) and not (
        copying and len(roles) > 1
    ):
        raise DataError(
            f"There is no number or category column to balance on in {source}. Name one as categorical, "
            "or copy rows with method duplicate."
        )


def _widened(head: pd.DataFrame, roles: Mapping[Any, Role], ranges: Mapping[Any, Ranges]) -> dict[Any, str]:
    """Types that must change to hold synthetic rows: an ID's gaps, and fractions in an integer column."""
    types = {}
    for name, dtype in head.dtypes.items():
        if roles[name] == "numeric" and dtype.kind in "iu" and not np.isnan(ranges[name].low):
            types[name] = "float64"
        elif roles[name] == "id" and isinstance(dtype, np.dtype) and dtype.kind in "iub":
            types[name] = str(pd.array(np.empty(0, dtype)).dtype)
    return types
