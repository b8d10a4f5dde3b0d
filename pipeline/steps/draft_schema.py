"""Draft a first schema for a table, loose enough for fresh rows from the same source to pass."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .._utils.yaml import inline_yaml
from ..blocks.frames import filter_table
from ..statistics.column_summary import FEW_LEVELS, ColumnSummary, loose_bounds
from ..validation.validated import Validated
from .drafted_rules import drafted_mark

RAREST_LEVEL = 10  # a level with fewer rows suggests that rarer ones are still unseen
WIDTH = 100
_HEADER = """\
# A pandera schema, drafted from {rows:,} rows. Keep it in git, and tighten it with what you know.
# Bounds are loose, so that fresh rows pass. Only a nullable column may have missing values.
# Training obeys every rule. In serving, a row that breaks a rule marked "drafted as" is still scored.
# Change the rule, or delete its comment, to have such rows refused.
schema_type: dataframe
strict: false  # true refuses columns that are not listed here
columns:"""
_DTYPES = {
    "text": "str",
    "integer": "int64",
    "number": "float64",
    "boolean": "bool",
    "date": "datetime64[ns]",
}
_NULLABLE = {"int64": "Int64", "bool": "boolean"}
_FLAGS = [{"0", "1"}, {"0.0", "1.0"}, {"f", "t"}, {"false", "true"}, {"n", "y"}, {"no", "yes"}]


def draft_schema(blocks: Iterable[pd.DataFrame], target: str, roles: Mapping[str, str]) -> str:
    """Return the YAML text of a schema. `roles` has the role of every column except the target."""
    summaries: dict[str, ColumnSummary] = {}
    rows = 0
    for block in blocks:
        rows += len(block)
        for name in block.columns:
            summaries.setdefault(name, ColumnSummary("target" if name == target else roles[name])).add(
                block[name]
            )
    lines = [_HEADER.format(rows=rows)]
    for name, summary in summaries.items():
        lines.append(f"  {inline_yaml(str(name))}:")
        lines += [textwrap.indent(line, "    ") for line in _column(summary)]
    return "\n".join(lines) + "\n"


def _column(summary: ColumnSummary) -> Iterator[str]:
    # An ID or a group only names something. Numbered ones may get a letter next month.
    kind = None if summary.role in ("id", "group") else summary.kind
    nullable = summary.role == "id" or (summary.missing > 0 and summary.role != "target")
    if kind is not None:
        dtype = "uint64" if kind == "integer" and summary.high > 2**63 else _DTYPES[kind]
        yield _drafted("dtype", _NULLABLE.get(dtype, dtype) if nullable else dtype)
    if summary.role == "id":
        yield "nullable: true  # synthetic rows have no ID"
        if summary.unique:
            yield _drafted("unique", "true")
    elif nullable:
        yield f"nullable: true  # {summary.missing:,} empty"
    elif kind is None:
        yield _drafted("nullable", "false")
    if kind not in ("text", "integer", "number"):
        return
    if summary.role == "target" or (summary.role == "categorical" and _complete(summary)):
        yield _listing([_level(level, kind) for level in sorted(summary.levels)])
    elif summary.role == "weight":
        yield _drafted("ge", "0")
    elif summary.role in ("numeric", "integer"):
        low, high = loose_bounds(summary)
        if low is not None:
            yield _drafted("ge", _number(low))
        if high is not None:
            yield _drafted("le", _number(high)) + f"; seen: {summary.low:.7g} to {summary.high:.7g}"


def _complete(summary: ColumnSummary) -> bool:
    """Whether the sample probably shows all of a category's levels."""
    if {str(level).lower() for level in summary.levels} in _FLAGS:
        return True
    return 1 < len(summary.levels) <= FEW_LEVELS and min(summary.levels.values()) >= RAREST_LEVEL


def _listing(levels: list[str]) -> str:
    mark = drafted_mark(levels)
    line = f"isin: [{', '.join(levels)}]  {mark}"
    return line if len(line) <= WIDTH else "\n  - ".join([f"isin:  {mark}", *levels])


def _drafted(key: str, value: str) -> str:
    return f"{key}: {value}  {drafted_mark(value)}"


def _level(level: Any, kind: str) -> str:
    if kind == "text":
        return inline_yaml(level)
    if kind == "integer":
        return str(int(level))
    return np.format_float_positional(float(level), trim="0").replace("inf", ".inf")


def _number(number: Decimal) -> str:
    """Format a number without an exponent, which YAML 1.1 may read as text."""
    return f"{number.normalize() + 0:f}"


def draft_for(data: Validated) -> str:
    """The YAML text of a schema that fits a table's valid rows."""
    return draft_schema(filter_table(data.table, data.labels >= 0).blocks(), data.target, data.roles)
