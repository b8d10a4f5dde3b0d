"""Text that is not UTF-8."""

import re

from ...errors import DataError

UNICODE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "cp950", "gb18030"]


def to_utf8(raw: bytes) -> bytes:
    """Recode a file that is known not to be UTF-8 text."""
    from charset_normalizer import from_bytes

    if b"\0" in raw[:1000]:
        match = from_bytes(raw, cp_isolation=UNICODE, threshold=1.0).best()
    else:
        lenient = raw.decode("utf-8", "replace")
        broken = lenient.count("\ufffd")
        if len(lenient) - len(lenient.encode("ascii", "ignore")) >= 3 * broken:
            line = lenient.count("\n", 0, lenient.find("\ufffd")) + 1
            raise DataError(f"It is UTF-8 but for some bytes, first on line {line:,}. Mend that line.")
        # A few accents cannot tell the Latin code pages apart, so they are taken as Windows-1252.
        runs = re.findall(rb"[\x80-\xff]+", raw)
        western = sum(map(len, runs)) < 2.5 * len(runs)
        pages = ["cp1252"] if western else OTHER_SCRIPTS
        match = from_bytes(raw, cp_isolation=pages, threshold=100.0 if western else 0.2).best()
    if match is None:
        raise DataError("It is not text in an encoding that can be told. Save it as UTF-8.")
    return str(match).encode()
