"""Find which Parquet files in a folder make up its table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from .._utils.folders import walk
from .._utils.locations import Location, relative_name
from .._utils.uploads import INCOMPLETE
from ..errors import DataError, SettingsError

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
