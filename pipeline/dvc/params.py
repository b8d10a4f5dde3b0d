"""Read the settings from params.yaml."""

import re
from pathlib import Path

from .._utils.locations import Location, as_location
from .._utils.yaml import load_yaml
from ..errors import SettingsError
from ..settings import Settings, parse
from .graph import NAMESPACE, PARAMS_FILE, stage_run_by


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
    ours, theirs = set[str](), set[str]()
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
