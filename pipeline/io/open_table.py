"""Open any input as a table of blocks."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from .._utils.locations import Location, Url, as_location
from ..blocks.frames import Frames
from ..blocks.table import Engine, Table, serial_engine
from ..errors import DataError, SettingsError
from .conform import conform
from .failures import join_failures, offset_rows
from .formats import format_of
from .kinds import INFERENCE_ROWS, TEXT, Kind, Reading, kind_of
from .names import by_column, find_column
from .other_frames import as_frame
from .read import read_table

if TYPE_CHECKING:
    from .parquet_folder import Contents

Input = pd.DataFrame | Location


class OtherFrame(Protocol):
    """A Polars, Arrow or other table that offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class LazyFrame(Protocol):
    """A query that has no rows yet, such as a Polars LazyFrame."""

    def collect(self, *arguments: Any, **options: Any) -> Any: ...


TableLike = pd.DataFrame | OtherFrame | LazyFrame | str | os.PathLike[str] | Url


def as_input(table: Any) -> Input:
    """Turn a path or a URL into a Location, and any library's DataFrame into a pandas one."""
    if isinstance(table, str | os.PathLike | Url):
        return as_location(table)
    return as_frame(table)


def name_of(data: Input, otherwise: str = "the table") -> str:
    """What messages call an input: its path, if it has one."""
    return str(data) if isinstance(data, Location) else otherwise


def open_table(
    data: Input,
    reading: Reading,
    kinds: Mapping[str, Kind] = {},
    required: Sequence[str] = (),
    verbatim: Collection[str] = (),
    engine: Engine = serial_engine,
) -> tuple[Frames, pd.DataFrame]:
    """Return the table, and the failures of the cells that could not be read.

    `kinds` and `required` are as in `read_table`. The `verbatim` columns are never read as quantities: they
    stay text, unless all their cells are plain integers.
    """
    as_text: dict[str, Kind] = {name: "text" for name in verbatim if find_column(name, kinds) is None}
    kinds = {**as_text, **kinds}
    if not isinstance(data, Location):
        if data.columns.dtype.kind == "f":  # a column named NaN can only be looked up by identity
            data = data.set_axis(data.columns.astype(object), axis=1)
        frame, failures = conform(data.reset_index(drop=True), kinds, reading)
    elif engine is not serial_engine:
        return _open_streamed(data, kinds, reading, engine)
    elif data.is_dir():
        from .parquet_folder import read_folder

        frame, failures = conform(read_folder(data, _delta_files(data, reading)), kinds, reading)
    else:
        frame, failures = read_table(data, kinds, required, reading)
        if format_of(data) != "parquet":
            for name in by_column(as_text, frame.columns):
                frame[name] = _integers_if_plain(frame[name])
    if not len(frame):
        raise DataError(f"There are no rows in {name_of(data)}.")
    return Table.of(frame), failures


def _delta_files(path: Location, reading: Reading) -> "Contents | None":
    """The current files of a Delta table, whose version `reading` then records. None for any other table."""
    from .delta import delta_contents, is_delta_table

    if not is_delta_table(path):
        return None
    contents = delta_contents(path)
    reading.delta_version = contents.delta_version
    reading.notes.append(f"Read version {contents.delta_version} of the Delta table.")
    return contents


def _integers_if_plain(text: "pd.Series[Any]") -> "pd.Series[Any]":
    present = text.dropna().astype(TEXT)
    if not len(present) or not present.str.fullmatch(r"(?:0|-?[1-9][0-9]{0,17})").all():
        return text
    return text.astype("Int64" if text.hasnans else "int64")


def open_stored(path: Location, reading: Reading, engine: Engine) -> Frames:
    """Open Parquet or a Delta table for the dask engine, with the columns' types as they are stored."""
    from .parquet_folder import open_folder

    if path.is_file() and format_of(path) != "parquet":
        raise SettingsError(f"The dask engine reads Parquet, and {path} is not. Use the local engine.")
    return open_folder(path, engine, _delta_files(path, reading))


def _open_streamed(
    path: Location, kinds: Mapping[str, Kind], reading: Reading, engine: Engine
) -> tuple[Frames, pd.DataFrame]:
    stored = open_stored(path, reading, engine)
    head = stored.first.iloc[:INFERENCE_ROWS]
    # What text columns hold is decided once, so that every block is read alike.
    read = conform(head, kinds, reading)[0]
    strict = replace(reading, strict=True)
    decided = {str(name): kind_of(read[name]) for name, values in head.items() if kind_of(values) == "text"}
    kinds = {name: kind for name, kind in decided.items() if kind} | {
        str(name): kind for name, kind in by_column(kinds, head.columns).items() if kind != "code"
    }
    fitting = ("integer", "integer"), ("number", "number"), ("number", "integer")  # wanted, and stored
    open_ = [n for n, kind in kinds.items() if kind != "text" and (kind, kind_of(head[n])) not in fitting]
    parts = stored.map(
        lambda frame, start: offset_rows(conform(frame, kinds, strict)[1], start), columns=open_
    )
    failures = join_failures(list(parts) if open_ else [])
    return (stored.view(partial(_conformed, kinds, strict)) if open_ else stored), failures


def _conformed(kinds: Mapping[str, Kind], reading: Reading, frame: pd.DataFrame) -> pd.DataFrame:
    return conform(frame, kinds, reading)[0]
