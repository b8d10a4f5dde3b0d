"""Write a first schema for a table: one that fresh rows from the same source pass."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .bounds import loose_bounds
from .summary import FEW_LEVELS, Summary

RAREST_LEVEL = 10  # a level with fewer rows suggests that rarer ones are still unseen
WIDTH = 100
_HEADER = """\
# A pandera schema, drafted from {rows:,} rows. Keep it in git, and tighten it with what you know.
# Bounds are loose, so that fresh rows pass. A column may have gaps only where it is nullable.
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
_WITH_GAPS = {"int64": "Int64", "bool": "boolean"}
_FLAGS = [{"0", "1"}, {"0.0", "1.0"}, {"f", "t"}, {"false", "true"}, {"n", "y"}, {"no", "yes"}]
_RESERVED = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}  # not text in some YAML version


def draft_schema(blocks: Iterable[pd.DataFrame], target: str, roles: Mapping[str, str]) -> str:
    """The YAML text of a schema. `roles` has the role of every column but the target."""
    summaries: dict[str, Summary] = {}
    rows = 0
    for block in blocks:
        rows += len(block)
        for name in block.columns:
            summaries.setdefault(name, Summary("target" if name == target else roles[name])).add(block[name])
    lines = [_HEADER.format(rows=rows)]
    for name, summary in summaries.items():
        lines.append(f"  {_text(str(name))}:")
        lines += [textwrap.indent(line, "    ") for line in _column(summary)]
    return "\n".join(lines) + "\n"


def _column(summary: Summary) -> Iterator[str]:
    kind = summary.kind
    nullable = summary.role == "id" or (summary.gaps > 0 and summary.role != "target")
    if kind is not None:
        dtype = "uint64" if kind == "integer" and summary.high > 2**63 else _DTYPES[kind]
        yield f"dtype: {_WITH_GAPS.get(dtype, dtype) if nullable else dtype}"
    if summary.role == "id":
        yield "nullable: true  # synthetic rows have no ID"
        if summary.unique:
            yield "unique: true"
    elif nullable:
        yield f"nullable: true  # {summary.gaps:,} empty"
    elif kind is None:
        yield "nullable: false"
    if kind not in ("text", "integer", "number"):
        return
    if summary.role == "target" or (summary.role == "categorical" and _complete(summary)):
        yield _listing([_level(level, kind) for level in sorted(summary.levels)])
    elif summary.role == "weight":
        yield "ge: 0"
    elif summary.role in ("numeric", "integer"):
        low, high = loose_bounds(summary)
        if low is not None:
            yield f"ge: {_number(low)}"
        if high is not None:
            yield f"le: {_number(high)}  # seen: {summary.low:.7g} to {summary.high:.7g}"


def _complete(summary: Summary) -> bool:
    if {str(level).lower() for level in summary.levels} in _FLAGS:
        return True
    return 1 < len(summary.levels) <= FEW_LEVELS and min(summary.levels.values()) >= RAREST_LEVEL


def _listing(levels: list[str]) -> str:
    line = f"isin: [{', '.join(levels)}]"
    return line if len(line) <= WIDTH else "\n  - ".join(["isin:", *levels])


def _level(level: Any, kind: str) -> str:
    if kind == "text":
        return _text(level)
    if kind == "integer":
        return str(int(level))
    return np.format_float_positional(float(level), trim="0").replace("inf", ".inf")


def _number(number: Decimal) -> str:
    """Without an exponent, which YAML 1.1 may read as text."""
    return f"{number.normalize() + 0:f}"


def _text(text: str) -> str:
    """A scalar that every version of YAML reads as this text."""
    if re.fullmatch(r"[A-Za-z][\w-]*", text, re.ASCII) and text.lower() not in _RESERVED:
        return text
    escaped = (
        char if char.isprintable() and char != "\\" else char.encode("unicode_escape").decode()
        for char in text
    )
    return '"' + "".join(escaped).replace('"', '\\"') + '"'
