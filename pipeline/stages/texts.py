"""dvc.yaml and params.yaml as text."""

import io
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from typing import Any

from ruamel.yaml import YAML

from ..settings import SECTIONS, Settings

WIDTH = 110
COMMENT_AT = 28
_NOT_TEXT = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}  # in some version of YAML


def block(data: Any) -> str:
    """As YAML in the style that DVC writes."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(data, text)
    return text.getvalue()


def inline(value: Any) -> str:
    """A value on one line, which every version of YAML reads alike.

    >>> inline(("off", "data/a.csv", "a b", None, 0.5, 1e-05))
    '["off", data/a.csv, "a b", null, 0.5, 1.0e-05]'
    """
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        plain = re.fullmatch(r"[A-Za-z][\w./-]*", value, re.ASCII) and value.lower() not in _NOT_TEXT
        return value if plain else json.dumps(value, ensure_ascii=not value.isprintable())
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))


def params_text(settings: Settings, keys: Iterable[str]) -> str:
    """These top-level keys of params.yaml, each setting with its meaning."""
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
    line, meaning = f"{indent}{item.name}: {inline(getattr(section, item.name))}", item.metadata["meaning"]
    beside = f"{line:<{COMMENT_AT}}  # {meaning}"
    if len(beside) <= WIDTH:
        yield beside
    else:
        start = f"{indent}# "
        yield from textwrap.wrap(
            meaning, WIDTH, initial_indent=start, subsequent_indent=start, break_on_hyphens=False
        )
        yield line
