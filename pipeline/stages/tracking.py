"""Refuse a file that a stage would read without DVC knowing of it.

DVC has no optional deps: a null setting cannot stand in the list, and `file.py:Name` is not a path.
"""

import os
from importlib.util import find_spec
from pathlib import Path

from ..errors import SettingsError
from ..params import NAMESPACE, load_yaml
from ..settings import Settings
from ..tables.schemas.load import schema_file
from .graph import DVC_FILE, literal, stage_run_by
from .texts import inline

SCHEMA_READERS = ("validate", "oversample", "release")


def schema_source(reference: str) -> Path | None:
    """The file that holds a schema, be it in an installed module. None if there is no such module."""
    if path := schema_file(reference):
        return path
    try:
        spec = find_spec(reference.partition(":")[0])
    except ImportError:
        return None
    return Path(spec.origin) if spec and spec.origin else None


def refuse_untracked(name: str, settings: Settings) -> None:
    if not DVC_FILE.exists() or not (read := _files_read(name, settings)):
        return
    stages = (load_yaml(DVC_FILE, str(DVC_FILE)) or {}).get("stages") or {}
    runs = {title: found[0] for title, entry in stages.items() if (found := stage_run_by(entry))}

    def lacking(title: str, path: Path) -> bool:
        deps = [_absolute(_resolved(dep, settings)) for dep in stages[title].get("deps") or ()]
        return path in _files_read(runs[title], settings) and not any(
            map(_absolute(path).is_relative_to, deps)
        )

    for path in read:
        titles = [title for title in runs if lacking(title, path)]
        if any(runs[title] == name for title in titles):
            raise SettingsError(
                f"DVC would not notice a change to {path}. In {DVC_FILE}, add this line to the deps of "
                f"{', '.join(titles)}:\n    - {inline(literal(path.as_posix()))}"
            )


def _files_read(name: str, settings: Settings) -> list[Path]:
    given, test = settings.validate, settings.split.test_table if name == "split" else None
    schema = given.schema and (name in SCHEMA_READERS or test) and schema_source(given.schema)
    return [Path(path) for path in (name == "validate" and given.input, test, schema) if path]


def _resolved(dep: str, settings: Settings) -> str:
    paths = {
        "validate.input": settings.validate.input,
        "validate.schema": settings.validate.schema,
        "split.test_table": settings.split.test_table,
    }
    for key, value in paths.items():
        if value and dep in (f"${{{key}}}", f"${{{NAMESPACE}.{key}}}"):
            return value
    return dep.replace(r"\${", "${")


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))
