"""The file formats, known by their extensions."""

from pathlib import Path
from typing import Literal

from ...errors import SettingsError

Format = Literal["csv", "tsv", "parquet", "xlsx"]

TEXT: dict[str, Format] = {".csv": "csv", ".tsv": "tsv", ".txt": "tsv"}
EXTENSIONS: dict[str, Format] = {
    **TEXT,
    **{f"{extension}.gz": name for extension, name in TEXT.items()},
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
}


def format_of(path: Path) -> Format:
    for extension, name in EXTENSIONS.items():
        if path.name.lower().endswith(extension):
            return name
    raise SettingsError(
        f"The name {path} does not tell a format that Steelyard knows. "
        "Use .csv, .tsv or .txt (each also with .gz), .parquet or .xlsx."
    )


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def separator_of(path: Path) -> str:
    return "," if format_of(path) == "csv" else "\t"
