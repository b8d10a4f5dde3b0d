"""Read a folder of Parquet files as one table, block by block."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from .._utils.folders import walk
from .._utils.locations import Location, each_file, relative_name
from .._utils.uploads import INCOMPLETE
from ..blocks.frames import Frames
from ..blocks.table import Columns, Engine, Partition, Table
from ..errors import DataError, SettingsError, listing
from .names import check_unique_names
from .parquet import NULLABLE, int96_unit, to_frame
from .sizes import check_parquet_size, open_parquet

# Find which Parquet files in a folder make up its table.

DELTA_LOG = "_delta_log"
LAKE_TABLES = {  # each is known by a folder, and the files in that
    "Delta Lake": (DELTA_LOG, "*"),
    "Iceberg": ("metadata", "*.metadata.json*"),
    "Hudi": (".hoodie", "*"),
}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class DataFile(NamedTuple):
    """One Parquet file of a table."""

    path: Location
    keys: dict[str, pa.Scalar]  # columns that have one value for the whole file, as from `year=2024/`
    live: pa.BooleanArray | None = None  # False for each row that was deleted; rows past its end are live


@dataclass(frozen=True)
class Contents:
    """The files of a table, in order. A Delta table's log also gives the other fields."""

    files: list[DataFile]
    schema: pa.Schema | None = None
    stored_names: Mapping[str, str] = field(default_factory=dict)  # of columns that files name otherwise
    delta_version: int | None = None
    delta_id: str | None = None


def folder_contents(path: Location) -> Contents:
    """All Parquet files in a folder, with the columns that its subfolders' names give."""
    files = parquet_files(path)
    if not files:
        raise DataError(f"There are no Parquet files in {path}.")
    return Contents(list(map(DataFile, files, _partition_keys(path, files))))


def parquet_files(path: Location) -> list[Location]:
    """The data files in order, part-2 before part-10. Names that start with . or _ are skipped."""
    if not path.exists():
        raise SettingsError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    _check_not_in_a_lake_table(path)
    files = list(walk(path, hidden="._"))
    if any(file.name == INCOMPLETE for file in files):
        raise DataError(
            f"{path} is incomplete: the run that was writing it has not finished. Write it again."
        )
    return sorted(
        files,
        key=lambda file: [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", file.as_posix())],
    )


def _check_not_in_a_lake_table(folder: Location) -> None:
    """Refuse to read a lake table's files as they lie, since they include rows that were removed."""
    whole = folder.resolve()
    partitions = list(
        takewhile(lambda part: "=" in part.name or part.name == "data", [whole, *whole.parents])
    )
    for root in (whole, *(part.parent for part in partitions)):
        for name, (marker, pattern) in LAKE_TABLES.items():
            if _holds(root / marker, pattern):
                export = "Export its current rows as Parquet files, and read those."
                raise DataError(
                    f"{root} is a {name} table, whose folder also holds rows that were removed. "
                    + (f"Name the whole table, not {folder}." if marker == DELTA_LOG else export)
                )


def _holds(folder: Location, pattern: str) -> bool:
    try:
        return folder.is_dir() and (pattern == "*" or any(fnmatch(f.name, pattern) for f in folder.iterdir()))
    except (SettingsError, PermissionError):  # the right to read a folder need not cover those above it
        return False


def _partition_keys(root: Location, files: Sequence[Location]) -> list[dict[str, Any]]:
    folders = [relative_name(file, root).split("/")[:-1] for file in files]
    keys: list[dict[str, Any]] = [
        dict(unquote(p).split("=", 1) for p in parts if "=" in p) for parts in folders
    ]
    for name in keys[0]:
        whole = all(re.fullmatch(rf"0|-?[1-9]\d{{0,17}}|{HIVE_NULL}", key.get(name, "")) for key in keys)
        for key in (key for key in keys if name in key):
            value = None if key[name] == HIVE_NULL else key[name]
            key[name] = pa.scalar(value, pa.string()).cast(pa.int64() if whole else pa.string())
    return keys


BLOCK_CELLS = 2**22
READ_BUFFER = 2**18
INDEX_COLUMN = re.compile(r"__index_level_\d+__|__null_dask_index__")


class _RowGroup(NamedTuple):
    path: Location
    number: int
    rows: int  # that are live
    keys: dict[str, pa.Scalar]  # the columns that the file does not store
    live: pa.BooleanArray | None


class _Footer(NamedTuple):
    schema: pa.Schema  # with the keys
    groups: list[_RowGroup]
    with_missing: set[str]  # the columns that may have missing values


@dataclass(frozen=True)
class _FolderSchema:
    """The columns and dtypes that every block is given, whichever file it comes from."""

    schema: pa.Schema
    nullable: dict[str, str]
    block_rows: int
    int96_unit: str
    stored_names: Mapping[str, str]

    def batches(self, groups: Sequence[_RowGroup], columns: Columns) -> Iterator[pa.Table]:
        wanted = [f for f in self.schema if columns is None or f.name.strip() in columns] or [self.schema[0]]
        schema = pa.schema(wanted, self.schema.metadata)
        for group in groups:
            start = 0
            for batch in self._stored_batches(group, schema):
                yield batch if group.live is None else batch.filter(group.live[start : start + len(batch)])
                start += len(batch)

    def _stored_batches(self, group: _RowGroup, schema: pa.Schema) -> Iterator[pa.Table]:
        stored = {name: self.stored_names.get(name, name) for name in schema.names if name not in group.keys}
        with (
            _reading(group.path),
            open_parquet(group.path, READ_BUFFER, coerce_int96_timestamp_unit=self.int96_unit) as file,
        ):
            names = list(stored.values())
            for batch in file.iter_batches(self.block_rows, [group.number], names, use_threads=False):
                arrays = [
                    batch[stored[name]] if name in stored else pa.repeat(group.keys[name], len(batch))
                    for name in schema.names
                ]
                yield pa.table([a.cast(f.type) for a, f in zip(arrays, schema, strict=True)], schema=schema)

    def frame(self, tables: Sequence[pa.Table], borrow: bool = False) -> pd.DataFrame:
        frame = to_frame(pa.concat_tables(tables), borrow)
        types = {name: dtype for name, dtype in self.nullable.items() if name in frame}
        return (frame.astype(types) if types else frame).rename(columns=str.strip)

    def blocks(self, groups: Sequence[_RowGroup], columns: Columns) -> Iterator[pd.DataFrame]:
        waiting: list[pa.Table] = []
        left = sum(group.rows for group in groups)
        for batch in filter(len, self.batches(groups, columns)):
            waiting.append(batch)
            left -= len(batch)
            if not left or min(left * 2, sum(map(len, waiting))) >= self.block_rows:
                frame = self.frame(waiting, borrow=True)
                waiting = []
                yield frame


@contextmanager
def _reading(path: Location) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DataError(f"{path} is part of the table, but is no longer there.") from None
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"Cannot read {path}. It is not a Parquet file, or is damaged: {error}") from error


def _read_footer(file: DataFile, contents: Contents, unit: str) -> _Footer:
    with _reading(file.path), open_parquet(file.path, coerce_int96_timestamp_unit=unit) as opened:
        footer = opened.metadata
        stored = opened.schema_arrow
    if contents.schema is None:
        keys = {name: value for name, value in file.keys.items() if name not in stored.names}
        fields = [item for item in stored if not INDEX_COLUMN.fullmatch(item.name)]
        schema = pa.schema([*fields, *((name, value.type) for name, value in keys.items())], stored.metadata)
    else:
        schema = contents.schema
        # A column that was added to the table later is empty in the older files.
        absent = [name for name in schema.names if contents.stored_names.get(name, name) not in stored.names]
        if len(absent) == len(schema):
            raise DataError(
                f"{file.path} has none of the table's columns. Export the table as Parquet files."
            )
        keys = {name: pa.scalar(None, schema.field(name).type) for name in absent} | file.keys
    with_missing = {name for name, value in keys.items() if not value.is_valid}
    table_names = {in_file: name for name, in_file in contents.stored_names.items()}
    groups = []
    start = 0
    for number in range(footer.num_row_groups):
        group = footer.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            if group.num_rows and (chunk.statistics is None or chunk.statistics.null_count != 0):
                with_missing.add(table_names.get(chunk.path_in_schema, chunk.path_in_schema))
        live = _live_in(file, start, group.num_rows)
        rows = group.num_rows if live is None else live.true_count
        groups.append(_RowGroup(file.path, number, rows, keys, live))
        start += group.num_rows
    return _Footer(schema, groups, with_missing)


def _live_in(file: DataFile, start: int, rows: int) -> pa.BooleanArray | None:
    if file.live is None:
        return None
    known = file.live[start : start + rows]
    return pa.concat_arrays([known, pa.repeat(True, rows - len(known))])


def _read_footers(path: Location, contents: Contents) -> tuple[_FolderSchema, list[_RowGroup]]:
    """Work out the folder's schema and row groups from the files' footers alone."""
    files = {file.path: file for file in contents.files}
    with _reading(path):
        unit = int96_unit(list(files)) if contents.schema is None else "us"
    footers = each_file(lambda name: _read_footer(files[name], contents, unit), list(files))
    groups = [group for footer in footers for group in footer.groups if group.rows]
    if not groups:
        raise DataError(f"There are no rows in {path}.")
    for name, footer in zip(files, footers, strict=True):
        if odd := set(footers[0].schema.names) ^ set(footer.schema.names):
            raise DataError(
                f"{contents.files[0].path} and {name} differ in the columns {listing(sorted(odd))}. "
                "Give all the same."
            )
    check_unique_names(name.strip() for name in footers[0].schema.names)
    try:
        schema = pa.unify_schemas([footer.schema for footer in footers], promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"The files in {path} disagree on a column's type: {error}") from error
    with_missing = {name for footer in footers for name in footer.with_missing}
    nullable = {
        f.name: NULLABLE[str(f.type)] for f in schema if f.name in with_missing and str(f.type) in NULLABLE
    }
    block_rows = max(BLOCK_CELLS // len(schema), 1024)
    return _FolderSchema(schema, nullable, block_rows, unit, contents.stored_names), groups


def read_folder(path: Location, contents: Contents | None = None) -> pd.DataFrame:
    """Read a whole folder into memory: its `contents`, or by default all its Parquet files."""
    contents = contents or folder_contents(path)
    layout, groups = _read_footers(path, contents)
    try:
        check_parquet_size([file.path for file in contents.files])
    except (DataError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    by_file: dict[Location, list[_RowGroup]] = {}
    for group in groups:
        by_file.setdefault(group.path, []).append(group)
    files = each_file(lambda name: list(layout.batches(by_file[name], None)), list(by_file))
    return layout.frame([batch for batches in files for batch in batches])


def open_folder(path: Location, engine: Engine, contents: Contents | None = None) -> Frames:
    """Open a folder as a lazy table. Each partition is a run of row groups of about one block or more."""
    layout, groups = _read_footers(path, contents or folder_contents(path.absolute()))
    parts = []
    run = []
    rows = 0
    for group in groups:
        run.append(group)
        rows += group.rows
        if rows >= layout.block_rows * 3 // 4 or group is groups[-1]:
            parts.append(Partition(rows, partial(layout.blocks, run)))
            run = []
            rows = 0
    return Table(tuple(parts), engine)
