"""Write a table as a folder of Parquet files, each on the worker that makes its rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from .._utils.atomic import atomic_write, make_folder, staging
from .._utils.locations import Location
from ..blocks.frames import Frames
from ..blocks.table import Engine
from ..errors import SettingsError
from .parquet import read_parquet, write_parquet


class WrittenPart(NamedTuple):
    """A file that was written."""

    name: str
    schema: pa.Schema


def write_folder(table: Frames, path: Location) -> None:
    """Write each block as a file. The folder appears only when it is complete."""
    with new_folder(path) as folder:
        parts = list(filter(None, table.map(partial(write_part, folder), description="Writing")))
        finish_folder(folder, parts, table.engine)
        if not parts:
            write_empty_part(folder, table.first)


@contextmanager
def new_folder(path: Location) -> Iterator[Location]:
    """Yield a hidden folder that workers can write in. On success it becomes `path`."""
    with staging(path) as folder:
        if isinstance(folder, Path):
            make_folder(folder)
        yield folder


def write_part(folder: Location, frame: pd.DataFrame, start: int) -> WrittenPart | None:
    """Write a block, unless it is empty. Its name comes from `start`, so a second try replaces the first."""
    if not len(frame):
        return None
    name = _part_name(start)
    with atomic_write(folder / name) as new:
        return WrittenPart(name, write_parquet([frame], new))


def write_empty_part(folder: Location, like: pd.DataFrame) -> None:
    """Give a folder without rows one file, which holds the columns."""
    with atomic_write(folder / _part_name(0)) as new:
        write_parquet([like.iloc[:0]], new)


def _part_name(start: int) -> str:
    return f"part-{start:010}.parquet"


def finish_folder(folder: Location, parts: Sequence[WrittenPart], engine: Engine) -> None:
    """Check that every part has arrived, and give a column that blocks typed differently one type."""
    if not parts:
        return
    arrived = {file.name for file in folder.iterdir()} if folder.is_dir() else set()
    if any(part.name not in arrived for part in parts):
        raise SettingsError(
            f"The workers wrote {folder} somewhere that this process does not see. Give all of them the same "
            "disk, or the same address for the store."
        )
    schema = _common_schema([part.schema for part in parts])
    odd = [part.name for part in parts if not part.schema.equals(schema)]
    if odd:
        list(engine(partial(_retype, folder, schema), odd, "Writing"))


def _common_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """Other tools read a whole folder by the types of its first file."""
    if all(schema.equals(schemas[0]) for schema in schemas):
        return schemas[0]
    fields = []
    for same_column in zip(*schemas, strict=True):
        try:
            alone = [pa.schema([field]) for field in same_column]
            fields.append(pa.unify_schemas(alone, promote_options="permissive")[0])
        except pa.ArrowException:  # numbers in one block, and text in another
            fields.append(same_column[0].with_type(pa.large_string()))
    return pa.schema(fields)


def _retype(folder: Location, schema: pa.Schema, name: str) -> None:
    import pyarrow.parquet as pq

    table = read_parquet(folder / name)
    # pandas' note on the old dtypes goes. The others, such as the rows' scaling, stay.
    notes = {key: value for key, value in table.schema.metadata.items() if key != b"pandas"}
    table = table.cast(schema).replace_schema_metadata(notes)
    with atomic_write(folder / name) as new:
        # A worker that is killed here must leave the part readable, for the one that tries again.
        whole = new.with_name(f".{name}")
        pq.write_table(table, whole)
        whole.replace(new)
