"""Add entries to a user's YAML file, keeping every existing byte."""

import re
import textwrap
from typing import Any

from ruamel.yaml import YAML

from ..._utils.yaml import load_yaml
from ...errors import SettingsError


def append_entries(text: str, key: str | None, entries: str, source: str) -> str:
    """Return `text` with `entries` added last under a top-level key, or last at the top level.

    >>> append_entries("a:\\n    x: 1\\n# on b\\nb: 2\\n", "a", "y: 2\\n", "f")
    'a:\\n    x: 1\\n    y: 2\\n# on b\\nb: 2\\n'
    """
    before = load_yaml(text, source) or {}
    added = load_yaml(entries, source)
    try:
        expected = before | (added if key is None else {key: _joined(before.get(key), added)})
        # Places are tried in turn, as only a parser knows whether a `#` line is a comment or part of a text.
        for candidate in _candidates(text, key, entries):
            if load_yaml(candidate, source) == expected:
                return candidate
    except (AttributeError, TypeError, SettingsError):
        pass
    raise SettingsError(
        f"Cannot add to {key or 'the end'} of {source} without rewriting it. Write it with one entry "
        "per line, without {} or [], or run init in a folder of its own."
    )


def _joined(old: Any, new: Any) -> Any:
    return new if old is None else old + new if isinstance(new, list) else old | new


def _candidates(text: str, key: str | None, entries: str) -> list[str]:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    root = YAML(typ="safe", pure=True).compose(text)
    pairs = (root and root.value) or []
    names = [name.value for name, _ in pairs]
    margin = pairs[0][0].start_mark.column if pairs else 0
    end = next((n for n, line in enumerate(lines) if line.rstrip() == "..."), len(lines))
    if key in names:
        number = names.index(key)
        value = pairs[number][1]
        if not value.value:
            margin += 2
        else:
            margin = (value.value[0][0] if value.id == "mapping" else value).start_mark.column
        end = pairs[number + 1][0].start_mark.line if number + 1 < len(pairs) else end
    elif key:
        entries = f"{key}:\n{entries if entries.startswith('-') else textwrap.indent(entries, '  ')}"
    last = end
    while key in names and lines[last - 1].strip()[:1] in ("", "#"):
        last -= 1
    newline = "\r\n" if "\r\n" in text else "\n"
    dump_yaml = textwrap.indent(entries, " " * margin).replace("\n", newline)
    heads = {at: "".join(lines[:at]) for at in (last, end)}
    return [
        head + newline * (head[-1:] not in ("", "\n")) + dump_yaml + "".join(lines[at:])
        for at, head in heads.items()
    ]
