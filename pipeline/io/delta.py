"""Find the current files of a Delta table from its log.

`deltalake` reads the log, and the files are then read as any Parquet folder is. The log of a table in a store
is copied here first, so that the store's address and credentials are looked up in only one way.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from .._utils.folders import text_digest, walk
from .._utils.locations import Location, Url, as_location, download, each_file, relative_name
from ..errors import DataError, SettingsError, listing
from .parquet_folder import DELTA_LOG, Contents, DataFile

# The protocol forbids reading a table that has a feature which the reader does not know.
KNOWN_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}
PHYSICAL_NAME = b"delta.columnMapping.physicalName"


def is_delta_table(path: Location) -> bool:
    """Whether this is the folder of a Delta table."""
    return path.is_dir() and (path / DELTA_LOG).is_dir()


def delta_contents(folder: Location, version: int | None = None) -> Contents:
    """The files of the latest or the given version, in the order in which they were written."""
    try:
        import deltalake
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise SettingsError(
            f"{folder} is a Delta Lake table. To read it, install Steelyard with its [delta] extra."
        ) from None
    with _with_local_log(folder, version) as local:
        try:
            return _contents(deltalake.DeltaTable(local, version), folder, local)
        except (DeltaError, OSError, pa.ArrowException) as error:
            reason = str(error).partition("\n")[0].replace(str(local), str(folder))
            raise DataError(f"Cannot read the log of the Delta Lake table {folder}: {reason}") from error


def delta_digest(contents: Contents) -> str:
    """A hash of one version of a table. Its files never change, so their names stand for them."""
    names = [file.path.name for file in contents.files]
    return text_digest(json.dumps([contents.delta_id, contents.delta_version, names]))


@contextmanager
def _with_local_log(folder: Location, version: int | None) -> Iterator[Path]:
    """Yield a local folder that has the table's log, from the last checkpoint that precedes `version`."""
    if isinstance(folder, Path):
        yield folder.resolve()
        return
    first = _last_checkpoint(folder)
    if version is not None and version < first:
        first = 0
    needed = []
    for file in walk(folder / DELTA_LOG):
        number = file.name.partition(".")[0]
        if file.parent.name == "_sidecars" or (number.isdecimal() and int(number) >= first):
            needed.append(file)
    with tempfile.TemporaryDirectory(prefix="steelyard-") as name:
        local = Path(name).resolve()
        _copy(needed, folder, local)
        yield local


def _last_checkpoint(folder: Url) -> int:
    try:
        return int(json.loads((folder / DELTA_LOG / "_last_checkpoint").read_bytes())["version"])
    except (FileNotFoundError, json.JSONDecodeError, KeyError):  # it is only a hint
        return 0


def _copy(files: list[Url], folder: Url, local: Path) -> None:
    def copy(file: Url) -> None:
        target = local / relative_name(file, folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        download(file, target)

    each_file(copy, files)


def _contents(table: Any, folder: Location, local: Path) -> Contents:
    schema = pa.schema(table.schema().to_arrow())
    stored_names = _stored_names(schema)
    unknown = set(table.protocol().reader_features or ()) - KNOWN_FEATURES
    if any(pa.types.is_struct(schema.field(name).type) for name in stored_names):
        unknown.add("columnMapping inside a struct")
    if unknown:
        raise DataError(
            f"The Delta Lake table {folder} uses {listing(sorted(unknown))}, which Steelyard cannot read. "
            "Export its current rows as Parquet files, and read those."
        )
    oldest_first = [("modification_time", "ascending"), ("path", "ascending")]
    actions = pa.table(table.get_add_actions()).sort_by(oldest_first)
    partitions = table.metadata().partition_columns
    vectors = (
        actions["deletion_vector"] if "deletion_vector" in actions.column_names else pa.nulls(len(actions))
    )
    live = _live_rows(table, folder, local) if vectors.null_count < len(vectors) else {}
    files = []
    for row, written in enumerate(actions["path"].to_pylist()):
        keys = {column: actions["partition"][row][column] for column in partitions}
        mask = live[_located(written, local)] if vectors[row].is_valid else None
        files.append(DataFile(_located(written, folder), keys, mask))
    plain = pa.schema([(item.name, item.type) for item in schema])
    return Contents(files, plain, stored_names, table.version(), table.metadata().id)


def _stored_names(schema: pa.Schema) -> dict[str, str]:
    """A table whose columns can be renamed gives each another, lasting name in the files."""
    mapped = [item for item in schema if PHYSICAL_NAME in (item.metadata or {})]
    return {item.name: item.metadata[PHYSICAL_NAME].decode() for item in mapped}


def _located(written: str, folder: Location) -> Location:
    """A file as the log names it: inside the table, or elsewhere if the table is a shallow clone."""
    if written.startswith("file:"):  # which `as_location` decodes
        return as_location(re.sub("^file:/(?!/)", "file:///", written))
    return as_location(unquote(written)) if "://" in written else folder.absolute() / unquote(written)


def _live_rows(table: Any, folder: Location, local: Path) -> dict[Location, pa.BooleanArray]:
    """Which rows are live in each file that has a deletion vector. The files are named as if in `local`."""
    if isinstance(folder, Url):
        _copy([file for file in walk(folder) if file.name.startswith("deletion_vector_")], folder, local)
    vectors = pa.table(table.deletion_vectors())
    files = [_located(uri, local) for uri in vectors["filepath"].to_pylist()]
    return {file: mask.values for file, mask in zip(files, vectors["selection_vector"], strict=True)}
