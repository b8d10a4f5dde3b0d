"""Write GitHub's Markdown, in which users' text stays text and the whole fits in one comment."""

import re
from collections.abc import Iterable, Sequence

from .terminal import printable

Lines = list[str]

MOST_BYTES = 60_000  # GitHub takes 65,536 characters in a comment
MOST_CHARACTERS = 600  # of one sentence or cell
MOST_ITEMS = 25  # of one list or table
CUT_SHORT = "\nThe rest does not fit in a comment. The HTML report has it all.\n"

WORD = re.compile(r"([\w@#$:/.+=%?&~-]*[\w@#$/]:?)")
# GitHub makes links, mentions, emoji and formulas of these even if they are escaped, but not inside code.
ACTIVE = re.compile(r"(?i)[@$]|#\d|gh-\d|://|www\.|:[\w+-]+:|\w\.[a-z]{2}")
MARKUP = re.compile(r"[\\*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word means nothing
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "&#96;"})
LIST_MARK = re.compile(r"^(\d*)([-+.)])(?=[ -]|$)")


def text(value: object) -> str:
    """Any value as Markdown that shows exactly its text, on one line.

    >>> print(text("ask @finance about <b>net_income</b> in loans.csv"))
    ask `@finance` about &lt;b&gt;net_income&lt;/b&gt; in `loans.csv`
    """
    plain = printable(value).strip()
    if len(plain) > MOST_CHARACTERS:
        plain = plain[:MOST_CHARACTERS] + "…"
    pieces = []
    for number, piece in enumerate(WORD.split(plain)):
        if number % 2 and ACTIVE.search(piece):
            pieces.append(f"`{piece}`")
        else:
            pieces.append(MARKUP.sub(r"\\\g<0>", piece).translate(ENTITIES))
    return LIST_MARK.sub(r"\1\\\2", "".join(pieces))


def bullets(items: Iterable[object]) -> Lines:
    """A list, or nothing if there are no items."""
    lines = [f"- {text(item)}" for item in items]
    if len(lines) > MOST_ITEMS:
        return [*lines[:MOST_ITEMS], f"- and {len(lines) - MOST_ITEMS:,} more"]
    return lines


def table(header: Sequence[object], rows: Sequence[Sequence[object]], left: int = 1) -> Lines:
    """A table, or nothing if there are no rows. The first `left` columns are flush left."""

    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(f"{cell:,}" if type(cell) is int else text(cell) for cell in cells) + " |"

    if not rows:
        return []
    rule = "|" + "|".join(":--" if number < left else "--:" for number in range(len(header))) + "|"
    more = ["", f"And {len(rows) - MOST_ITEMS:,} more."] if len(rows) > MOST_ITEMS else []
    return [line(header), rule, *map(line, rows[:MOST_ITEMS]), *more]


def section(title: str, *blocks: Lines) -> Lines:
    """A heading with those blocks that have lines, or nothing if none has."""
    lines = [line for block in blocks if block for line in ("", *block)]
    return [f"### {title}", *lines] if lines else []


def document(title: str, *blocks: Lines) -> str:
    """Join blocks, the most important first. Lines that would not fit in a comment are left out."""
    lines = [f"## {text(title)}", *(line for block in blocks if block for line in ("", *block))]
    room = MOST_BYTES - len(CUT_SHORT)
    for number, line in enumerate(lines):
        room -= len(line.encode(errors="replace")) + 1
        if room < 0:
            return "\n".join(lines[:number]) + "\n" + CUT_SHORT
    return "\n".join(lines) + "\n"
