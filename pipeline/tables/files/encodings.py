"""From a file's bytes to UTF-8 text. A byte-order mark or the user names the encoding."""

import codecs
from pathlib import Path

import pyarrow as pa

from ...errors import DataError
from .formats import is_gzipped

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
    return pa.input_stream(path, compression="gzip" if is_gzipped(path) else None)


def encoding_of(path: Path, named: str | None) -> str:
    with open_bytes(path) as stream:
        start = stream.read(4)
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), named or "utf-8")


def open_utf8(path: Path, encoding: str) -> pa.NativeFile:
    """Reading from it raises UnicodeError at bytes that the encoding lacks."""
    return pa.transcoding_input_stream(open_bytes(path), encoding, "utf-8")


def undecodable(path: Path, encoding: str) -> DataError:
    """The error that names the first line which is not in the encoding."""
    decoder, line = codecs.getincrementaldecoder(encoding)("replace"), 1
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
