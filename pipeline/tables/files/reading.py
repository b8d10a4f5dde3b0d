"""How a table is read: what the user said about it, and what reading it decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

RECORDED = ("encoding", "header", "separator", "decimal_marks", "units")


@dataclass
class Reading:
    """Reading a table for the first time fills in the separator, decimal marks, units and notes.

    A release records those. New rows are then read `strict`ly by the record, with nothing inferred from
    the file, so that no row's values depend on the rows beside it.
    """

    encoding: str | None = None  # None: UTF-8. A byte-order mark overrides either
    header: bool = True
    separator: str | None = None
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by column, around "{}" for the number: "$ {}"
    strict: bool = False
    layouts: tuple[tuple[str, ...], ...] = ()  # the columns that a file without a header may have
    notes: list[str] = field(default_factory=list)  # what a guess left out or changed

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RECORDED}

    @staticmethod
    def from_json(record: Mapping[str, Any], **changes: Any) -> "Reading":
        return Reading(**{**record, **changes})

    def decimal_mark(self, column: object, separator: str) -> str | None:
        """The recorded mark, unless the file's separator shows that other software wrote it."""
        alike = not separator or not self.separator or separator == self.separator
        return self.decimal_marks.get(str(column)) if alike else None

    def reads_points(self, column: object, separator: str) -> bool:
        """Whether 1.234 may be taken for a fraction in this column without looking further."""
        mark = self.decimal_mark(column, separator)
        if not self.strict or mark:
            return mark != ","
        return separator != ";" and self.decimal_marks.get(str(column)) != ","
