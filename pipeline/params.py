"""Read params.yaml as DVC does: YAML 1.2, in which `off` is text and `1e-05` a number."""

import re
from pathlib import Path
from typing import Any

from .errors import SettingsError
from .settings import Settings, parse
from .stages.graph import NAMESPACE, stage_run_by


def load_yaml(text: str | Path, source: str) -> Any:
    from ruamel.yaml.error import YAMLError

    from .yaml_text import safe_load

    try:
        return safe_load(text.read_text(encoding="utf-8-sig") if isinstance(text, Path) else text)
    except ValueError as error:
        raise SettingsError(f"{source} cannot be read: {error}.") from error
    except YAMLError as error:
        raise SettingsError(f"{source} is not valid YAML: {error}") from error
    except OSError as error:
        raise SettingsError(f"Cannot read {source}: {error.strerror}.") from error


def read_params(path: Path) -> Settings:
    tree = load_yaml(path, str(path)) or {}
    if not isinstance(tree, dict) or NAMESPACE in tree:
        return parse(tree[NAMESPACE] if isinstance(tree, dict) else tree, str(path))
    try:
        return parse(tree, str(path))
    except SettingsError:
        theirs = _of_other_stages(path.with_name("dvc.yaml"))
        return parse({key: value for key, value in tree.items() if key not in theirs}, str(path))


def _of_other_stages(dvc_file: Path) -> set[str]:
    """The top-level params that only the user's own stages read, and so are not settings."""
    tree = load_yaml(dvc_file, str(dvc_file)) if dvc_file.exists() else None
    ours, theirs = set[str](), set[str]()
    for entry in (tree.get("stages") or {}).values() if isinstance(tree, dict) else ():
        listed = [name for name in entry.get("do", entry).get("params") or () if isinstance(name, str)]
        names = [*listed, *re.findall(r"\$\{\s*([\w-]+)", str(entry))]
        (ours if stage_run_by(entry) else theirs).update(name.partition(".")[0] for name in names)
    return theirs - ours
