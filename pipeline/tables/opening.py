"""Open any input as a table of blocks, with the failures of cells that could not be read."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..blocks.frames import Frames
from ..blocks.table import Engine, Table, in_turn
from ..errors import DataError, SettingsError
from . import failures as failing
from .cells import Kind, conform, find_column, kinds_by_column
from .checks import shifted
from .files.formats import format_of
from .files.parquet import to_frame
from .files.read import read_table
from .files.reading import Reading
from .roles import SAMPLE, kind_of

Input = pd.DataFrame | Path


def as_input(table: Any) -> Input:
    """A path, or any library's DataFrame as pandas'."""
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if isinstance(table, pd.DataFrame):
        return table
    import narwhals as nw

    if isinstance(wrapped := nw.from_native(table, pass_through=True), nw.DataFrame):
        return to_frame(wrapped.to_arrow())  # to_pandas would round integers that have gaps
    raise DataError(
        f"A table is a DataFrame or a path, not {type(table).__name__}. For arrays, use Balancer."
    )


def name_of(data: Input, otherwise: str = "the table") -> str:
    return str(data) if isinstance(data, Path) else otherwise


def open_table(
    data: Input,
    reading: Reading,
    kinds: Mapping[str, Kind] = {},
    required: Sequence[str] = (),
    verbatim: Collection[str] = (),
    engine: Engine = in_turn,
) -> tuple[Frames, pd.DataFrame]:
    """`verbatim` columns are never read as quantities: they stay text, unless all plain integers."""
    as_text: dict[str, Kind] = {name: "text" for name in verbatim if find_column(name, kinds) is None}
    kinds = {**as_text, **kinds}
    if not isinstance(data, Path):
        if data.columns.dtype.kind == "f":  # a NaN name is found again only as the very same object
            data = data.set_axis(data.columns.astype(object), axis=1)
        frame, failures = conform(data.reset_index(drop=True), kinds, reading)
    elif engine is not in_turn:
        return _streamed(data, kinds, reading, engine)
    elif data.is_dir():
        from ..blocks.folders import read_folder

        frame, failures = conform(read_folder(data), kinds, reading)
    else:
        frame, failures = read_table(data, kinds, required, reading)
        if format_of(data) != "parquet":
            for name in kinds_by_column(as_text, frame.columns):
                frame[name] = _integers_if_plain(frame[name])
    if not len(frame):
        raise DataError(f"There are no rows in {name_of(data)}.")
    return Table.of(frame), failures


def _integers_if_plain(text: "pd.Series[Any]") -> "pd.Series[Any]":
    present = text.dropna().astype("str")
    if not len(present) or not present.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
        return text
    return text.astype("Int64" if text.hasnans else "int64")


def _streamed(
    path: Path, kinds: Mapping[str, Kind], reading: Reading, engine: Engine
) -> tuple[Frames, pd.DataFrame]:
    from ..blocks.folders import open_folder

    if path.is_file() and format_of(path) != "parquet":
        raise SettingsError(f"The dask engine reads Parquet, and {path} is not. Use the local engine.")
    stored = open_folder(path, engine)
    head = stored.first.iloc[:SAMPLE]
    # What text columns hold is decided once, so that every block is read alike.
    read, strict = conform(head, kinds, reading)[0], replace(reading, strict=True)
    decided = {str(name): kind_of(read[name]) for name, values in head.items() if kind_of(values) == "text"}
    kinds = {name: kind for name, kind in decided.items() if kind} | {
        str(name): kind for name, kind in kinds_by_column(kinds, head.columns).items() if kind != "code"
    }
    fitting = ("integer", "integer"), ("number", "number"), ("number", "integer")  # wanted, and stored
    open_ = [n for n, kind in kinds.items() if kind != "text" and (kind, kind_of(head[n])) not in fitting]
    parts = stored.map(lambda frame, start: shifted(conform(frame, kinds, strict)[1], start), columns=open_)
    failures = failing.collect(list(parts) if open_ else [])
    return (stored.view(partial(_conformed, kinds, strict)) if open_ else stored), failures


def _conformed(kinds: Mapping[str, Kind], reading: Reading, frame: pd.DataFrame) -> pd.DataFrame:
    return conform(frame, kinds, reading)[0]
