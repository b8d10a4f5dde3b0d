"""Load YAML as DVC does, in version 1.2, within limits that keep a few lines from filling the memory."""

from typing import Any

from ruamel.yaml import YAML, events

MOST_NODES = 1_000_000  # once aliases are expanded
DEEPEST = 50
LONGEST = 2**24  # characters


def safe_load(text: str, yaml: YAML | None = None) -> Any:
    """Raises YAMLError for bad syntax, and ValueError past a limit."""
    if len(text) > LONGEST:
        raise ValueError(f"it is over the limit of {LONGEST:,} characters")
    _check_size(text)
    return (yaml or YAML(typ="safe")).load(text)


def _check_size(text: str) -> None:
    nodes, sizes, opened = 0, dict[str, int](), list[tuple[str | None, int]]()
    for event in YAML(typ="safe").parse(text):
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
