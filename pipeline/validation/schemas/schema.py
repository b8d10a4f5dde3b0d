"""Check a table against a schema: find every failure, and change nothing."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._utils.user_code import importing_from
from ...io.conform import conform
from ...io.failures import join_failures, make_failures
from ...io.kinds import TEXT, Kind
from ...io.names import find_column

if TYPE_CHECKING:  # so that naming this class does not load pandera
    from .checks import SchemaCheck
    from .fields import ColumnSpec

# Give each column the plain dtype of its kind, so that checks behave alike on any input.


def with_plain_types(table: pd.DataFrame, kinds: Mapping[Any, Kind]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the converted table, and the failures of the cells that do not fit and are now missing."""
    conformed, unfit = conform(table[list(kinds)], kinds)
    columns = {
        name: _plain(conformed[name], kinds[name]) if name in kinds else table[name] for name in table.columns
    }
    return pd.DataFrame(columns, index=table.index, copy=False), unfit


def as_ordered(values: pd.Series, ranks: pd.Index) -> pd.Categorical:
    """Make values compare in the order of `ranks`. Unknown values are kept, so that a check can fail them."""
    return pd.Categorical(values, ranks.union(pd.Index(values.dropna().unique()), sort=False), ordered=True)


def in_zone(moments: pd.Series[pd.Timestamp], zone: Any) -> pd.Series:
    """Convert times to a schema's time zone. If only one side has a zone, the clock time is kept."""
    if zone is not None and moments.dt.tz is not None:
        return moments.dt.tz_convert(zone)
    return moments.dt.tz_localize(zone, ambiguous=np.zeros(len(moments), bool), nonexistent="shift_forward")


def _plain(values: pd.Series, kind: Kind) -> pd.Series:
    if kind == "text":
        return values.astype(TEXT)
    dtype: Any = values.dtype
    if kind == "boolean":
        return values if dtype.kind == "b" else values.astype(object).astype("boolean")
    if kind == "date":
        plain = pd.api.types.is_datetime64_dtype(dtype) or isinstance(dtype, pd.DatetimeTZDtype)
        if plain:
            return values
        moments = values.astype(object)
        return pd.to_datetime(moments, utc=any(getattr(moment, "tzinfo", None) for moment in moments))
    if dtype.kind in "iu" and dtype.itemsize < 8:  # or arithmetic in a check wraps around
        return values.astype("Int64" if values.hasnans else "int64")
    return values if dtype.kind in "iuf" else pd.to_numeric(values.astype(object))


@dataclass(frozen=True)
class Schema:
    """A loaded schema. `fields` are its columns, and `rules` its checks across columns."""

    name: str
    fields: tuple[ColumnSpec, ...]
    rules: tuple[SchemaCheck, ...]  # across columns
    unique: list[tuple[str, ...]]  # keys that must be unique; the caller checks them across blocks
    strict: bool
    ordered: bool
    folders: tuple[Path, ...] = ()  # from which its checks may import

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind that each named column should be read as."""
        return {field.name: field.kind for field in self.fields if field.kind and not field.regex}

    @property
    def listed(self) -> list[str]:
        """The columns that are restricted to a list of values."""
        return [field.name for field in self.fields if field.listed]

    @property
    def interpolation_safe(self) -> bool:
        """Whether a valid row stays valid when its numbers move within their observed ranges."""
        return not self.rules and all(field.interpolation_safe for field in self.fields)

    @property
    def custom(self) -> bool:
        """Whether it has checks in the user's own code, which may look at many rows at once."""
        return bool(self.rules) or any(not rule.builtin for field in self.fields for rule in field.rules)

    def check(self, frame: pd.DataFrame, without: Collection[str] = ()) -> pd.DataFrame:
        """Find every failure in `frame`, ignoring the columns in `without` and the checks that need them."""
        with importing_from(self.folders):
            return self._check(frame, without, _apply)

    def aggregating(self, frame: pd.DataFrame, without: Collection[str] = ()) -> list[str]:
        """Name the checks whose result for a row of `frame` seems to depend on the other rows."""
        found: list[str] = []

        def probe(
            rule: SchemaCheck, table: pd.DataFrame, key: Any, column: Any, absent: list[str]
        ) -> list[pd.DataFrame]:
            with suppress(Exception):  # a check that cannot run is reported by `check`
                found.extend([rule.words] * (not rule.builtin and rule.aggregates(table, key)))
            return []

        with importing_from(self.folders):
            self._check(frame, without, probe)
        return found

    def _check(
        self, frame: pd.DataFrame, without: Collection[str], apply: Callable[..., list[pd.DataFrame]]
    ) -> pd.DataFrame:
        left_out = [match for name in without if (match := find_column(name, frame.columns)) is not None]
        table = frame.drop(columns=left_out).reset_index(drop=True)
        matched = [(field, field.matches(table.columns)) for field in self.fields]
        pairs = [(field, column) for field, columns in matched for column in columns]
        unmatched = [field for field, columns in matched if not columns]
        found = [
            make_failures(None, field.name, [""], "missing from the table")
            for field in unmatched
            if field.required and not field.matches(pd.Index(list(without)))
        ]
        found += self._layout(list(table.columns), pairs)

        kinds = {column: field.kind for field, column in pairs if field.kind}
        table, unfit = with_plain_types(table, kinds)
        found.append(unfit)

        # The user's checks know the columns by the schema's names.
        names = {column: field.name for field, column in pairs if not field.regex}
        table = table.rename(columns=names)
        absent = [*without, *(field.name for field in unmatched)]
        for field, column in pairs:
            key = names.get(column, column)
            if not field.nullable:
                missing = np.flatnonzero(table[key].isna().to_numpy())
                if len(missing):
                    missing = np.setdiff1d(missing, unfit["row"][unfit["column"] == str(column)].dropna())
                    found.append(make_failures(missing, column, [""] * len(missing), "must not be empty"))
            if not field.has_its_type(table[key]):
                found.append(
                    make_failures(None, column, [table[key].dtype], f"must be of type {field.dtype}")
                )
            if field.ranks is not None:
                table[key] = as_ordered(table[key], field.ranks)
            elif field.kind == "date":
                table[key] = in_zone(table[key], getattr(field.dtype.type, "tz", None))
            for rule in field.rules:
                found += apply(rule, table, key, column, absent)
        for rule in self.rules:
            found += apply(rule, table, None, "", absent)
        return join_failures(found)

    def _layout(self, columns: list[Any], pairs: list[tuple[ColumnSpec, Any]]) -> Iterator[pd.DataFrame]:
        known = dict.fromkeys(column for field, column in pairs if field.name)
        if self.strict:
            yield from (
                make_failures(None, name, [""], "not in the schema") for name in columns if name not in known
            )
        if self.ordered:
            for name, expected in zip((name for name in columns if name in known), known, strict=True):
                if name != expected:
                    yield make_failures(None, name, [""], f"must come after {expected!r}")
                    return


def _apply(
    rule: SchemaCheck, table: pd.DataFrame, key: Any, column: Any, absent: list[str]
) -> list[pd.DataFrame]:
    try:
        rows = rule.broken(table, key)
    except Exception as error:  # the user's own code may raise anything
        lookup = isinstance(error, KeyError | AttributeError | NameError)
        if lookup and any(repr(name) in str(error) for name in absent):
            return []
        reason = str(error).partition("\n")[0][:200]
        return [
            make_failures(
                None, column, [""], f"{rule.words} could not run ({type(error).__name__}: {reason})"
            )
        ]
    if rows is not None and not len(rows):
        return []
    if rule.check.raise_warning:
        from pandera.errors import SchemaWarning

        subject = "the table" if key is None else f"column {column!r}"
        warnings.warn(f"{subject} breaks the rule: {rule.words}", SchemaWarning, stacklevel=3)
        return []
    if rows is None:
        return [make_failures(None, column, [""], rule.words)]
    values = [""] * len(rows) if key is None else table[key].take(rows).tolist()
    return [make_failures(rows, column, values, rule.words)]
