"""Read and write YAML as DVC does: version 1.2, in which `off` is text and `1e-05` a number."""

import io
import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ..errors import SettingsError

MOST_NODES = 1_000_000  # once aliases are expanded
DEEPEST = 50
LONGEST = 2**24  # characters
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}  # in some version of YAML


def safe_load(text: str, yaml: YAML | None = None) -> Any:
    """Parse YAML within size limits. Raises YAMLError for bad syntax, and ValueError past a limit."""
    if len(text) > LONGEST:
        raise ValueError(f"it is over the limit of {LONGEST:,} characters")
    _check_size(text)
    return (yaml or YAML(typ="safe", pure=True)).load(text)


def _check_size(text: str) -> None:
    """Count the values that aliases would expand to, without expanding them."""
    nodes = 0
    sizes = dict[str, int]()
    opened = list[tuple[str | None, int]]()
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MOST_NODES  # an alias inside its own anchor has no end
        if isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor or ""] = nodes - start
        elif isinstance(event, events.NodeEvent):
            nodes += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(opened) > DEEPEST:
            raise ValueError(f"it nests deeper than the limit of {DEEPEST} levels")
        if nodes > MOST_NODES:
            raise ValueError(f"its aliases expand past the limit of {MOST_NODES:,} values")


def load_yaml(text: str | Path, source: str) -> Any:
    """Parse a text or a file. Any problem is a SettingsError that names `source`."""
    try:
        return safe_load(text.read_text(encoding="utf-8-sig") if isinstance(text, Path) else text)
    except ValueError as error:
        raise SettingsError(f"{source} cannot be read: {error}.") from error
    except YAMLError as error:
        raise SettingsError(f"{source} is not valid YAML: {error}") from error
    except OSError as error:
        raise SettingsError(f"Cannot read {source}: {error.strerror}.") from error


def dump_yaml(data: Any) -> str:
    """Format data as YAML in the block style that DVC writes."""
    yaml = YAML()
    text = io.StringIO()
    yaml.width = 4096
    yaml.dump(data, text)
    return text.getvalue()


def inline_yaml(value: Any) -> str:
    """Format a value on one line, quoted so that YAML 1.1 and 1.2 read it alike.

    >>> inline_yaml(("off", "data/a.csv", "a b", None, 0.5, 1e-05))
    '["off", data/a.csv, "a b", null, 0.5, 1.0e-05]'
    """
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(inline_yaml, value))}]"
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{inline_yaml(key)}: {inline_yaml(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, str):
        if re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and value.lower() not in _NOT_TEXT:
            return value
        escaped = (c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in value)
        return '"' + "".join(escaped).replace('"', '\\"') + '"'
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
