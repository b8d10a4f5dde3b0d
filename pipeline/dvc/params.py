"""Read the settings from params.yaml, and write that file with each setting's meaning as a comment."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import Field, fields
from pathlib import Path
from typing import Any

from .._utils.locations import Location, as_location
from .._utils.yaml import inline_yaml, load_yaml
from ..errors import SettingsError
from ..settings import SECTIONS, Settings, parse
from .graph import NAMESPACE, PARAMS_FILE, stage_run_by

# Read the settings from params.yaml.


def read_params(path: Path) -> Settings:
    """Read a params file. Top-level keys that only the user's own stages use are ignored."""
    tree = load_yaml(path, str(path)) or {}
    if not isinstance(tree, dict) or NAMESPACE in tree:
        return parse(tree[NAMESPACE] if isinstance(tree, dict) else tree, str(path))
    try:
        return parse(tree, str(path))
    except SettingsError:
        theirs = _of_other_stages(path.with_name("dvc.yaml"))
        return parse({key: value for key, value in tree.items() if key not in theirs}, str(path))


def _of_other_stages(dvc_file: Path) -> set[str]:
    """The top-level params that only the user's own stages read."""
    tree = load_yaml(dvc_file, str(dvc_file)) if dvc_file.exists() else None
    ours = set[str]()
    theirs = set[str]()
    for entry in (tree.get("stages") or {}).values() if isinstance(tree, dict) else ():
        listed = [name for name in entry.get("do", entry).get("params") or () if isinstance(name, str)]
        names = [*listed, *re.findall(r"\$\{\s*([\w-]+)", str(entry))]
        (ours if stage_run_by(entry) else theirs).update(name.partition(".")[0] for name in names)
    return theirs - ours


def settings_for_table(table: Location) -> Settings:
    """This folder's params.yaml if it is about this table, and otherwise only its `compare`."""
    tree = load_yaml(PARAMS_FILE, str(PARAMS_FILE)) if PARAMS_FILE.is_file() else None
    tree = tree.get(NAMESPACE, tree) if isinstance(tree, dict) else None
    match tree:
        case {"validate": {"input": str(path)}} if as_location(path).resolve() == table.resolve():
            return read_params(PARAMS_FILE)
        case {"compare": dict(section)}:
            return parse({"compare": section}, str(PARAMS_FILE)).standalone()
    return Settings().standalone()


# Write params.yaml, with each setting's meaning as a comment.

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
