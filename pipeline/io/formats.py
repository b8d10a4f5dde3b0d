"""Tell a file's format from its extension."""

from typing import Literal

from .._utils.locations import Location
from ..errors import SettingsError

Format = Literal["csv", "tsv", "parquet", "xlsx", "arff"]

TEXT: dict[str, Format] = {".csv": "csv", ".tsv": "tsv", ".txt": "tsv"}
READ_ONLY: dict[str, Format] = {".data": "csv", ".dat": "csv", ".arff": "arff"}
EXTENSIONS: dict[str, Format] = {
    **TEXT,
    **READ_ONLY,
    **{f"{extension}.gz": name for extension, name in (TEXT | READ_ONLY).items()},
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
}


def format_of(path: Location) -> Format:
    """The format that a path's extension names. An unknown one is a SettingsError."""
    for extension, name in EXTENSIONS.items():
        if path.name.lower().endswith(extension):
            return name
    raise SettingsError(
        f"The name {path} does not tell a format that Steelyard knows. "
        "Use .csv, .tsv or .txt (each also with .gz), .parquet or .xlsx; for input also .data, .dat or .arff."
    )


def is_gzipped(path: Location) -> bool:
    """Whether the name ends in .gz."""
    return path.suffix.lower() == ".gz"


def separator_of(path: Location) -> str:
    """The usual field separator of a text format."""
    return "," if format_of(path) == "csv" else "\t"


def is_read_only(path: Location) -> bool:
    """Whether the format is one that Steelyard reads but does not write."""
    return path.name.lower().removesuffix(".gz").endswith(tuple(READ_ONLY))
