"""Take from a pandera schema the parts that check a table, and leave out those that would change it."""

from typing import Any

from pandera.pandas import Column, DataFrameModel, DataFrameSchema

from ...errors import error_context, suggestion
from ...io.names import find_column
from .checks import builtin_name, make_check
from .fields import make_column_spec
from .schema import Schema


def convert(source: Any, name: str) -> Schema:
    """Turn a DataFrameSchema or DataFrameModel into a `Schema`."""
    if isinstance(source, type) and issubclass(source, DataFrameModel):
        source = source.to_schema()
    if not isinstance(source, DataFrameSchema):
        raise ValueError(
            f"expected a DataFrameSchema or DataFrameModel of pandera.pandas, not {source!r:.60}"
        )
    if not source.columns and not source.checks:
        raise ValueError("it has no columns, so any table would pass. List them under `columns`.")
    fields = []
    for key, column in source.columns.items():
        with error_context(f"column {key!r}"):
            fields.append(make_column_spec(str(key), column))
    # The table's own dtype and built-in checks hold for each column: the empty pattern matches them all.
    everywhere = [check for check in source.checks if builtin_name(check)]
    if everywhere or source.dtype is not None:
        fields.append(
            make_column_spec("", Column(source.dtype, everywhere, nullable=True, required=False, regex=True))
        )
    across = [check for check in source.checks if not builtin_name(check)]
    checks = tuple(make_check(check, number) for number, check in enumerate(across, 1))
    # `strict: filter` counts as strict, as a column that was meant to be dropped must not reach training.
    return Schema(name, tuple(fields), checks, _unique(source), bool(source.strict), source.ordered)


def _unique(source: DataFrameSchema) -> list[tuple[str, ...]]:
    sets: list[tuple[str, ...]] = [(str(key),) for key, column in source.columns.items() if column.unique]
    joint: list[Any] = list(source.unique or [])
    if joint and not isinstance(joint[0], list | tuple):
        joint = [joint]
    sets += [tuple(map(str, names)) for names in joint]
    declared = [str(key) for key in source.columns]
    for name in (name for names in sets for name in names):
        if find_column(name, declared) is None:
            raise ValueError(f"unique: {name!r} is not among the columns. {suggestion(name, declared)}")
    return list(dict.fromkeys(sets))
