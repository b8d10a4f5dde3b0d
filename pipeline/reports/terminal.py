"""Format text and tables for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import listing

FEATURES = ("numeric", "integer", "categorical")


def printable(value: object) -> str:
    """Escape the control characters in users' text, which a terminal would obey."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def format_table(header: Sequence[str], lines: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Align a table in columns. The first `left` columns are flush left, and the others flush right."""
    cells = [list(header), *([f"{c:,}" if type(c) is int else printable(c) for c in line] for line in lines)]
    widths = [max(len(line[n]) for line in cells) for n in range(len(header))]
    sides = [str.ljust if n < left else str.rjust for n in range(len(header))]
    return [
        "  ".join(side(cell, width) for side, cell, width in zip(sides, line, widths, strict=True)).rstrip()
        for line in cells
    ]


def columns_by_role(roles: Mapping[Any, str]) -> dict[str, list[Any]]:
    """The names of the columns that have each role."""
    return {role: [name for name in roles if roles[name] == role] for role in dict.fromkeys(roles.values())}


def format_roles(roles: Mapping[Any, str]) -> list[str]:
    """A line for each role, naming its columns."""
    by_role = columns_by_role(roles)
    # Columns that are not features are all named, so that a wrong guess is noticed.
    shown = {role: listing(names, 4 if role in FEATURES else len(names)) for role, names in by_role.items()}
    return [f"{role + ':':<13}{names}" for role, names in sorted(shown.items())]
