"""Read and write a folder of Parquet files as one table, block by block."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from .._utils.atomic import atomic_write, make_folder, staging
from .._utils.folders import walk
from .._utils.locations import Location, relative_name
from .._utils.uploads import INCOMPLETE
from ..blocks.frames import Frames
from ..blocks.table import Columns, Engine, Partition, Table
from ..errors import DataError, SettingsError, listing
from .names import check_unique_names
from .parquet import NULLABLE, int96_unit, to_frame, write_parquet
from .parquet_file import open_parquet
from .sizes import check_parquet_size

BLOCK_CELLS = 2**22
LAKE_TABLES = {  # each is known by a folder, and the files in it
    "Delta Lake": ("_delta_log", "*"),
    "Iceberg": ("metadata", "*.metadata.json*"),
    "Hudi": (".hoodie", "*"),
}
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class _RowGroup(NamedTuple):
    path: Location
    number: int
    rows: int
    keys: dict[str, Any]  # columns that the file's folders give, as in `year=2024/`


@dataclass(frozen=True)
class _FolderSchema:
    """The columns and dtypes that every block is given, whichever file it comes from."""

    schema: pa.Schema
    nullable: dict[str, str]
    block_rows: int
    int96_unit: str

    def batches(self, groups: Sequence[_RowGroup], columns: Columns) -> Iterator[pa.Table]:
        wanted = [f for f in self.schema if columns is None or f.name.strip() in columns] or [self.schema[0]]
        schema = pa.schema(wanted, self.schema.metadata)
        for group in groups:
            stored = [name for name in schema.names if name not in group.keys]
            with (
                _reading(group.path),
                open_parquet(group.path, 2**18, coerce_int96_timestamp_unit=self.int96_unit) as file,
            ):
                for batch in file.iter_batches(self.block_rows, [group.number], stored, use_threads=False):
                    keys = {name: pa.repeat(value, len(batch)) for name, value in group.keys.items()}
                    arrays = [keys[name] if name in keys else batch[name] for name in schema.names]
                    yield pa.table(
                        [a.cast(f.type) for a, f in zip(arrays, schema, strict=True)], schema=schema
                    )

    def frame(self, tables: Sequence[pa.Table], borrow: bool = False) -> pd.DataFrame:
        frame = to_frame(pa.concat_tables(tables), borrow)
        types = {name: dtype for name, dtype in self.nullable.items() if name in frame}
        return (frame.astype(types) if types else frame).rename(columns=str.strip)

    def blocks(self, groups: Sequence[_RowGroup], columns: Columns) -> Iterator[pd.DataFrame]:
        waiting: list[pa.Table] = []
        left = sum(group.rows for group in groups)
        for batch in self.batches(groups, columns):
            waiting.append(batch)
            left -= len(batch)
            if not left or min(left * 2, sum(map(len, waiting))) >= self.block_rows:
                frame, waiting = self.frame(waiting, borrow=True), []
                yield frame


@contextmanager
def _reading(path: Location) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"Cannot read {path}. It is not a Parquet file, or is damaged: {error}") from error


def parquet_files(path: Location) -> list[Location]:
    """The data files in order, part-2 before part-10. Names that start with . or _ are skipped."""
    if not path.exists():
        raise SettingsError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    _check_not_a_lake_table(path)
    files = list(walk(path, hidden="._"))
    if any(file.name == INCOMPLETE for file in files):
        raise DataError(
            f"{path} is incomplete: the run that was writing it has not finished. Write it again."
        )
    return sorted(
        files,
        key=lambda file: [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", file.as_posix())],
    )


def _check_not_a_lake_table(folder: Location) -> None:
    """Refuse Delta, Iceberg and Hudi tables, whose folders also hold rows that were removed."""
    whole = folder.resolve()
    partitions = list(
        takewhile(lambda part: "=" in part.name or part.name == "data", (whole, *whole.parents))
    )
    for root in (whole, *(part.parent for part in partitions)):
        for name, (marker, pattern) in LAKE_TABLES.items():
            if _holds(root / marker, pattern):
                raise DataError(
                    f"{root} is a {name} table, whose folder also holds rows that were removed. "
                    "Export its current rows as Parquet files, and read those."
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


def _read_footers(path: Location) -> tuple[_FolderSchema, list[_RowGroup]]:
    """Work out the folder's schema and row groups from the files' footers alone."""
    files = parquet_files(path)
    if not files:
        raise DataError(f"There are no Parquet files in {path}.")
    with _reading(path):
        unit = int96_unit(files)
    schemas, groups, with_missing = list[pa.Schema](), [], set()
    for file, keys in zip(files, _partition_keys(path, files), strict=True):
        with _reading(file), open_parquet(file, coerce_int96_timestamp_unit=unit) as opened:
            footer, schema = opened.metadata, opened.schema_arrow
        keys = {name: value for name, value in keys.items() if name not in schema.names}
        fields = [f for f in schema if not re.fullmatch(r"__index_level_\d+__|__null_dask_index__", f.name)]
        schemas.append(pa.schema([*fields, *((n, v.type) for n, v in keys.items())], schema.metadata))
        if odd := set(schemas[0].names) ^ set(schemas[-1].names):
            raise DataError(
                f"{files[0]} and {file} differ in the columns {listing(sorted(odd))}. Give all the same."
            )
        with_missing |= {name for name, value in keys.items() if not value.is_valid}
        for number in range(footer.num_row_groups):
            group = footer.row_group(number)
            for chunk in map(group.column, range(group.num_columns)):
                if group.num_rows and (chunk.statistics is None or chunk.statistics.null_count != 0):
                    with_missing.add(chunk.path_in_schema)
            groups.append(_RowGroup(file, number, group.num_rows, keys))
    check_unique_names(name.strip() for name in schemas[0].names)
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError(f"The files in {path} disagree on a column's type: {error}") from error
    if not any(group.rows for group in groups):
        raise DataError(f"There are no rows in {path}.")
    nullable = {
        f.name: NULLABLE[str(f.type)] for f in schema if f.name in with_missing and str(f.type) in NULLABLE
    }
    layout = _FolderSchema(schema, nullable, max(BLOCK_CELLS // len(schema), 1024), unit)
    return layout, [group for group in groups if group.rows]


def read_folder(path: Location) -> pd.DataFrame:
    """Read a whole folder into memory."""
    layout, groups = _read_footers(path)
    try:
        check_parquet_size(parquet_files(path))
    except (DataError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    return layout.frame(list(layout.batches(groups, None)))


def open_folder(path: Location, engine: Engine) -> Frames:
    """Open a folder as a lazy table. Each partition is a run of row groups of about one block or more."""
    layout, groups = _read_footers(path.absolute())
    parts, run, rows = [], [], 0
    for group in groups:
        run.append(group)
        rows += group.rows
        if rows >= layout.block_rows * 3 // 4 or group is groups[-1]:
            parts.append(Partition(rows, partial(layout.blocks, run)))
            run, rows = [], 0
    return Table(tuple(parts), engine)


def write_folder(table: Frames, path: Location) -> None:
    """Write each block as a file, on the worker that makes it. The folder appears only when complete."""
    with staging(path) as folder:
        if isinstance(folder, Path):
            make_folder(folder)

        def write(frame: pd.DataFrame, start: int) -> int:
            if len(frame):
                write_part(frame, start, folder)
            return len(frame)

        if not sum(table.map(write, description="Writing")):
            write_part(table.first, 0, folder)


def write_part(frame: pd.DataFrame, start: int, folder: Location) -> None:
    """Write the block whose first row is at `start` into a folder that is being staged."""
    with atomic_write(folder / f"part-{start:010}.parquet") as new:
        write_parquet([frame], new)
