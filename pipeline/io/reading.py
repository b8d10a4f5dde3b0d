"""How a table is read: what the user said about it, and what was inferred from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

RECORDED = ("encoding", "header", "separator", "decimal_marks", "units")


@dataclass
class Reading:
    """The encoding, header, separator, decimal marks and units of a table.

    Reading the training table fills in what the user did not give, and a release stores the result. New rows
    are then read with `strict` set. Nothing is inferred from their file, so no row's values depend on the
    rows beside it.
    """

    encoding: str | None = None  # None: UTF-8. A byte-order mark overrides either
    header: bool = True
    separator: str | None = None
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by column, around "{}" for the number: "$ {}"
    strict: bool = False
    layouts: tuple[tuple[str, ...], ...] = ()  # the columns that a file without a header may have
    notes: list[str] = field(default_factory=list)  # for the user, on what was skipped or converted
    delta_version: int | None = None  # that was read, if the table is a Delta table

    def to_json(self) -> dict[str, Any]:
        """The fields that a release stores."""
        return {name: getattr(self, name) for name in RECORDED}

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Reading":
        """The inverse of `to_json`."""
        return Reading(**record)

    def decimal_mark(self, column: object, separator: str) -> str | None:
        """A column's recorded decimal mark, or None if the separator shows another program's file."""
        alike = not separator or not self.separator or separator == self.separator
        return self.decimal_marks.get(str(column)) if alike else None

    def reads_points(self, column: object, separator: str) -> bool:
        """Whether 1.234 can be read as a fraction in this column without looking at other cells."""
        mark = self.decimal_mark(column, separator)
        if not self.strict or mark:
            return mark != ","
        return separator != ";" and self.decimal_marks.get(str(column)) != ","
