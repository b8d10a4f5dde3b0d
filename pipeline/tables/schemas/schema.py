"""A pandera schema as a judge of tables: it finds every failure and changes nothing."""

import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandera.engines.pandas_engine import Engine
from pandera.errors import SchemaWarning

from ..cells import Kind, find_column
from ..failures import collect, failures
from .fields import Field
from .imports import importing_from
from .rules import Rule
from .typed import in_zone, ranked, typed


@dataclass(frozen=True)
class Schema:
    name: str
    fields: tuple[Field, ...]
    rules: tuple[Rule, ...]  # across columns
    unique: list[tuple[str, ...]]  # left to the caller, who sees every block
    strict: bool
    ordered: bool
    folders: tuple[Path, ...] = ()  # from which its checks may import

    @property
    def kinds(self) -> dict[str, Kind]:
        return {field.name: field.kind for field in self.fields if field.kind and not field.regex}

    @property
    def listed(self) -> list[str]:
        """The columns that are restricted to a list of values."""
        return [field.name for field in self.fields if field.listed]

    @property
    def interpolation_safe(self) -> bool:
        """Whether a valid row stays valid when its unlisted numbers move within their observed ranges."""
        return not self.rules and all(field.interpolation_safe for field in self.fields)

    @property
    def custom(self) -> bool:
        """Whether it has checks in the user's own code, which may look at many rows at once."""
        return bool(self.rules) or any(not rule.builtin for field in self.fields for rule in field.rules)

    def check(self, frame: pd.DataFrame, without: Collection[str] = ()) -> pd.DataFrame:
        """Every failure in `frame`, by position, leaving out the columns in `without` and their rules."""
        with importing_from(self.folders):
            return self._check(frame, without, _apply)

    def aggregating(self, frame: pd.DataFrame, without: Collection[str] = ()) -> list[str]:
        """The checks whose verdict on a row of `frame` seems to depend on the other rows."""
        found: list[str] = []

        def probe(
            rule: Rule, table: pd.DataFrame, key: Any, column: Any, absent: list[str]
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
            failures(None, field.name, [""], "missing from the table")
            for field in unmatched
            if field.required and not field.matches(pd.Index(list(without)))
        ]
        found += self._layout(list(table.columns), pairs)

        kinds = {column: field.kind for field, column in pairs if field.kind}
        table, unfit = typed(table, kinds)
        found.append(unfit)

        # The user's checks know the columns by the schema's names.
        names = {column: field.name for field, column in pairs if not field.regex}
        table = table.rename(columns=names)
        absent = [*without, *(field.name for field in unmatched)]
        for field, column in pairs:
            key = names.get(column, column)
            if not field.nullable:
                gaps = np.flatnonzero(table[key].isna().to_numpy())
                if len(gaps):
                    gaps = np.setdiff1d(gaps, unfit["row"][unfit["column"] == str(column)].dropna())
                    found.append(failures(gaps, column, [""] * len(gaps), "must not be empty"))
            if not _type_is_met(field, table[key]):
                found.append(failures(None, column, [table[key].dtype], f"must be of type {field.dtype}"))
            if field.ranks is not None:
                table[key] = ranked(table[key], field.ranks)
            elif field.kind == "date":
                table[key] = in_zone(table[key], getattr(field.dtype.type, "tz", None))
            for rule in field.rules:
                found += apply(rule, table, key, column, absent)
        for rule in self.rules:
            found += apply(rule, table, None, "", absent)
        return collect(found)

    def _layout(self, columns: list[Any], pairs: list[tuple[Field, Any]]) -> Iterator[pd.DataFrame]:
        known = dict.fromkeys(column for field, column in pairs if field.name)
        if self.strict:
            yield from (
                failures(None, name, [""], "not in the schema") for name in columns if name not in known
            )
        if self.ordered:
            for name, expected in zip((name for name in columns if name in known), known, strict=True):
                if name != expected:
                    yield failures(None, name, [""], f"must come after {expected!r}")
                    return


def _type_is_met(field: Field, values: pd.Series) -> bool:
    """Whether a declared type that has no kind, such as a duration, is met."""
    if field.kind or field.dtype is None or field.categorical or str(field.dtype) == "object":
        return True
    return bool(np.all(field.dtype.check(Engine.dtype(values.dtype), values)))


def _apply(rule: Rule, table: pd.DataFrame, key: Any, column: Any, absent: list[str]) -> list[pd.DataFrame]:
    try:
        rows = rule.broken(table, key)
    except Exception as error:  # the user's own code may raise anything
        lookup = isinstance(error, KeyError | AttributeError | NameError)
        if lookup and any(repr(name) in str(error) for name in absent):
            return []
        reason = str(error).partition("\n")[0][:200]
        return [
            failures(None, column, [""], f"{rule.words} could not run ({type(error).__name__}: {reason})")
        ]
    if rows is not None and not len(rows):
        return []
    if rule.check.raise_warning:
        subject = "the table" if key is None else f"column {column!r}"
        warnings.warn(f"{subject} breaks the rule: {rule.words}", SchemaWarning, stacklevel=3)
        return []
    if rows is None:
        return [failures(None, column, [""], rule.words)]
    values = [""] * len(rows) if key is None else table[key].take(rows).tolist()
    return [failures(rows, column, values, rule.words)]
