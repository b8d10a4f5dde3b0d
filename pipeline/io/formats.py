"""Tell a file's format from its extension, and decode text files."""

import codecs
from pathlib import Path
from typing import Literal

import pyarrow as pa

from .._utils.locations import Location
from ..errors import DataError, SettingsError

# Tell a file's format from its extension.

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


# Decode text files. A byte-order mark or the user names the encoding, which is never guessed.

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
REMEDY = (
    "Name its encoding with --encoding (the setting `encoding`), or save it as UTF-8. "
    "Excel on Western Windows writes cp1252."
)
BLOCK = 2**20


def open_bytes(path: Path) -> pa.NativeFile:
    """Open a file as a stream of bytes, unpacking it if it is gzipped."""
    return pa.input_stream(path, compression="gzip" if is_gzipped(path) else None)


def encoding_of(path: Path, named: str | None) -> str:
    """The encoding that a byte-order mark gives, or else the `named` one, or else UTF-8."""
    with open_bytes(path) as stream:
        start = stream.read(4)
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), named or "utf-8")


def open_utf8(path: Path, encoding: str) -> pa.NativeFile:
    """Open a file as a stream of UTF-8. Reading raises UnicodeError at bytes that the encoding lacks."""
    return pa.transcoding_input_stream(open_bytes(path), encoding, "utf-8")


def undecodable(path: Path, encoding: str) -> DataError:
    """Build the error that names the first line which cannot be decoded."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    line = 1
    with open_bytes(path) as stream:
        while block := stream.read(BLOCK):
            try:
                good, bad, _ = decoder.decode(block).partition("\ufffd")
            except UnicodeError:  # UTF-16 without its byte-order mark
                break
            line += good.count("\n") or good.count("\r")
            if bad:
                break
    return DataError(f"Line {line:,} is not {encoding.upper()} text. {REMEDY}")
