"""Tell the rules that a draft guessed from those that the user wrote. Only the latter refuse rows in serving.

A draft marks each rule with a comment that repeats its value, as in `le: 200  # drafted as 200`. The rule
becomes the user's when the two differ, or when the comment is gone.

Drafts of versions before 0.4.0 have no marks. There, a bound counts as drafted if it is what a draft would
choose for the column.
"""

import io
import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import product
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode

from ..io.names import find_column
from ..statistics.column_summary import bounds_beyond
from ..statistics.profile import Profile
from ..validation.roles import NUMBERS

MARK = re.compile(r"# drafted as [^;#\n]*")
UNMARKED_DRAFT = re.compile(r"^# A pandera schema, drafted from ", re.MULTILINE)
SEEN = re.compile(r"# seen: (-?\d+(?:\.\d+)?(?:e[-+]\d+)?) to (-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
# An unmarked draft may be of another month's table, whose mean was this many standard deviations away, and
# whose standard deviation was this many times as large.
MEAN_SHIFTS = (-0.15, 0.0, 0.15)
SPREAD_FACTORS = (0.7, 1.0, 1.4)
# Keys of a schema that refuse no new row: serving leaves out unknown columns, and puts the others in order.
HARMLESS_KEYS = {"schema_type", "columns", "strict", "ordered", "name", "title", "description"}


def drafted_mark(value: str | Sequence[Any]) -> str:
    """The comment that marks a rule with this value, or this list of values, as drafted.

    >>> drafted_mark("200"), drafted_mark(["F", "M"])
    ('# drafted as 200', '# drafted as 2 values')
    """
    return f"# drafted as {value}" if isinstance(value, str) else f"# drafted as {len(value)} values"


def without_drafted_rules(text: str, profile: Profile | None) -> str | None:
    """The YAML text of a valid schema without its drafted rules, or None if no rule is left."""
    has_marks = "drafted as" in text  # in the header, even if the user has made every rule their own
    if not has_marks and not UNMARKED_DRAFT.search(text):
        return text
    document = YAML(typ="safe", pure=True).compose(text)
    columns = _entries(_entries(document).get("columns"))
    lines = text.split("\n")
    for name, column in columns.items():
        drafted = _marked_keys(column, lines) if has_marks else _unmarked_keys(name, column, lines, profile)
        if drafted:
            _remove(column, drafted)
    if columns and all(map(_allows_anything, columns.values())) and set(_entries(document)) <= HARMLESS_KEYS:
        return None
    written = io.StringIO()
    YAML(typ="safe", pure=True).serialize(document, written)
    return written.getvalue()


def _entries(node: Any) -> dict[str, Any]:
    return {key.value: value for key, value in node.value} if isinstance(node, MappingNode) else {}


def _allows_anything(column: Any) -> bool:
    return {key: node.value for key, node in _entries(column).items()} == {"nullable": "true"}


def _marked_keys(column: Any, lines: list[str]) -> list[str]:
    """The keys of a column's rules that still have the value in their mark."""
    drafted = []
    for key, node in column.value if isinstance(column, MappingNode) else ():
        mark = MARK.search(lines[key.start_mark.line])
        if mark and mark[0].strip() == drafted_mark(node.value):
            drafted.append(key.value)
    return drafted


def _unmarked_keys(name: str, column: Any, lines: list[str], profile: Profile | None) -> list[str]:
    """The keys of a column's drafted rules in a draft without marks.

    Types and lists cannot be told from the user's, and count as drafted.
    """
    entries = _entries(column)
    seen = SEEN.search(lines[entries["le"].start_mark.line]) if "le" in entries else None
    choices = _draft_choices(name, float(seen[1]), float(seen[2]), profile) if seen else {"ge": [Decimal(0)]}
    bounds = [key for key in choices if key in entries and _is_among(entries[key].value, choices[key])]
    return [*bounds, *(key for key in ("dtype", "isin", "unique") if key in entries)]


def _draft_choices(name: str, low: float, high: float, profile: Profile | None) -> dict[str, list[Decimal]]:
    """The bounds that a draft may have chosen for a column that it saw from `low` to `high`."""
    found = find_column(name, profile.columns) if profile else None
    if profile is None or found is None or profile.columns[found].role not in NUMBERS:
        return {}
    values = profile.columns[found].typical()
    choices: dict[str, list[Decimal]] = {"ge": [], "le": []}
    for shift, factor in product(MEAN_SHIFTS, SPREAD_FACTORS) if len(values) else ():
        bounds = bounds_beyond(low, high, values.mean() + shift * values.std(), factor * values.std())
        for key, bound in zip(choices, bounds, strict=True):
            if bound is not None:
                choices[key].append(bound)
    return choices


def _is_among(written: Any, choices: list[Decimal]) -> bool:
    """Whether a bound lies within the range of the choices, and is as round as one of them."""
    if not choices or not re.fullmatch(r"-?\d+(\.\d+)?", str(written)):
        return False
    bound = Decimal(written)
    is_round = not bound or _last_digit(bound) >= min(map(_last_digit, choices))
    return is_round and min(choices) <= bound <= max(choices)


def _last_digit(number: Decimal) -> int:
    """The power of ten of the last digit that is not 0."""
    return int(number.normalize().as_tuple().exponent)


def _remove(column: MappingNode, drafted: Collection[str]) -> None:
    """Remove a column's drafted rules. A drafted type also stood for "not nullable", if that is unwritten."""
    entries = _entries(column)
    kept = {key: node for key, node in entries.items() if key not in drafted}
    if "dtype" in drafted and set(kept) - {"nullable"}:  # the user's rules need it to read their values
        is_whole = "int" in entries["dtype"].value.lower()
        kept["dtype"] = _scalar("float64") if is_whole else entries["dtype"]
    if "dtype" in drafted or "nullable" in drafted:
        kept.setdefault("nullable", _scalar("true", "bool"))
    column.value = [(_scalar(key), node) for key, node in kept.items()]


def _scalar(text: str, tag: str = "str") -> ScalarNode:
    return ScalarNode(f"tag:yaml.org,2002:{tag}", text)
