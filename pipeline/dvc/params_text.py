"""Write params.yaml, with each setting's meaning as a comment."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from typing import Any

from .._utils.yaml import inline_yaml
from ..settings import SECTIONS, Settings

WIDTH = 110
COMMENT_AT = 28


def params_text(settings: Settings, keys: Iterable[str]) -> str:
    """Format these top-level keys of the settings."""
    lines: list[str] = []
    for part in (part for part in fields(settings) if part.name in keys):
        if part.name in SECTIONS:
            section = getattr(settings, part.name)
            lines += ["", f"# {section.__doc__}", f"{part.name}:"]
            lines += [line for item in fields(section) for line in _commented(section, item, "  ")]
        else:
            lines += _commented(settings, part, "")
    return "\n".join(lines) + "\n"


def _commented(section: Any, item: "Field[Any]", indent: str) -> Iterator[str]:
    value = getattr(section, item.name)
    line = f"{indent}{item.name}: {inline_yaml(value)}"
    meaning = item.metadata["meaning"]
    beside = f"{line:<{COMMENT_AT}}  # {meaning}"
    if len(beside) <= WIDTH:
        yield beside
        return
    start = f"{indent}# "
    yield from textwrap.wrap(
        meaning, WIDTH, initial_indent=start, subsequent_indent=start, break_on_hyphens=False
    )
    if len(line) > WIDTH and isinstance(value, tuple):  # a column a line, which also reads well in a diff
        yield f"{indent}{item.name}:"
        yield from (f"{indent}  - {inline_yaml(name)}" for name in value)
    else:
        yield line
