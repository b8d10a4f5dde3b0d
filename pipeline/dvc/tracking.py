"""Refuse to run a stage that would read a file or a setting which DVC does not track for it.

DVC has no optional deps: a null setting cannot stand in the list, and `file.py:Name` is not a path.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._utils.locations import Location, as_location, check_no_credentials
from .._utils.user_code import file_behind
from .._utils.yaml import inline_yaml, load_yaml
from ..errors import SettingsError
from ..settings import PATHS, SECTION_OF, CheckSettings, Settings
from ..settings.values import MODELS, Model
from .graph import DVC_FILE, NAMESPACE, TOLERANCES, literal, stage_run_by

SCHEMA_READERS = ("validate", "oversample", "release")


def source_file(reference: str) -> Path | None:
    """The file that holds a schema or a model, even in an installed module.

    None if there is no such module.
    """
    if path := file_behind(reference):
        return path
    try:
        spec = find_spec(reference.partition(":")[0])
    except ImportError:
        return None
    return Path(spec.origin) if spec and spec.origin else None


def models_of(stage: str, settings: Settings) -> Sequence[Model]:
    """The models that a stage fits."""
    if stage == "oversample" and settings.oversample.method == "auto":
        return settings.compare.models
    return [settings.train.model] if stage == "train" else []


def model_files(stage: str, settings: Settings) -> list[Path]:
    """The files that hold the user's own models among those, except any in an installed package."""
    own = (str(model) for model in models_of(stage, settings) if model not in MODELS)
    return list(filter(None, map(file_behind, own)))


def local_modules(names: Iterable[str]) -> list[Path]:
    """The files of those imported modules that belong to the repository, and not to an installed package."""
    root = next(
        (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / ".dvc").is_dir()), Path.cwd()
    )
    installed = [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1]]
    elsewhere = [folder.resolve() for folder in installed if not root.is_relative_to(folder.resolve())]
    files = {
        Path(file).resolve()
        for name in names
        if isinstance(file := getattr(sys.modules[name], "__dict__", {}).get("__file__"), str)
    }
    own = (file for file in files if file.is_relative_to(root) and "site-packages" not in file.parts)
    return sorted(Path(os.path.relpath(file)) for file in own if not any(map(file.is_relative_to, elsewhere)))


def check_no_secret_paths(settings: Settings) -> None:
    """Raise SettingsError if a URL in the settings holds a credential."""
    for name in PATHS:
        if value := settings.flat()[name]:
            check_no_credentials(value, f"{SECTION_OF[name]}.{name}")


def check_tracked(name: str, settings: Settings, imported: Sequence[Path] = ()) -> None:
    """Raise SettingsError with the lines that dvc.yaml lacks.

    `imported` lists the modules that its code uses.
    """
    check_no_secret_paths(settings)
    keys = [key.partition(".")[2] for key in TOLERANCES.split()]
    changed = [
        f"check.{key}" for key in keys if getattr(settings.check, key) != getattr(CheckSettings(), key)
    ]
    delayed = ["split.label_delay"] if settings.split.label_delay else []
    if not DVC_FILE.exists() or not (changed or delayed or _files_read(name, settings)):
        return
    stages = _stages()
    runs = {title: found[0] for title, entry in stages.items() if (found := stage_run_by(entry))}
    _check_files(name, settings, stages, runs, imported)
    readers = ("check", "oversample") if settings.oversample.method == "auto" else ("check",)
    for title in (title for title in runs if runs[title] in readers):
        _check_params(title, stages[title], changed, "your tolerances")
    for title in (title for title in runs if runs[title] == "validate"):
        _check_params(title, stages[title], delayed, "label_delay")


def _stages() -> dict[str, Any]:
    """The entries of dvc.yaml, by title. Empty without that file."""
    tree = load_yaml(DVC_FILE, str(DVC_FILE)) if DVC_FILE.exists() else None
    return dict((tree or {}).get("stages") or {})


def _check_params(title: str, stage: dict[str, Any], keys: list[str], what: str) -> None:
    """Raise SettingsError unless the stage lists each of these settings, or its section."""
    params = list(map(str, stage.get("params") or ()))
    prefix = f"{NAMESPACE}." if any(name.startswith(f"{NAMESPACE}.") for name in params) else ""
    lacking = [key for key in keys if not {prefix + key, prefix + key.partition(".")[0]} & set(params)]
    if lacking:
        lines = "".join(f"\n    - {prefix}{key}" for key in lacking)
        raise SettingsError(
            f"Stage {title} goes by {what}, and DVC would not notice a change. In {DVC_FILE}, add these "
            f"lines to the params of {title}:{lines}"
        )


def _check_files(
    name: str, settings: Settings, stages: dict[str, Any], runs: dict[str, str], imported: Sequence[Path]
) -> None:
    def lacking(title: str, path: Location) -> bool:
        deps = [_absolute(_resolved(dep, settings)) for dep in stages[title].get("deps") or ()]
        return path in _files_read(runs[title], settings, imported) and not any(
            folder in deps for folder in (_absolute(path), *_absolute(path).parents)
        )

    for path in _files_read(name, settings, imported):
        titles = [title for title in runs if lacking(title, path)]
        if any(runs[title] == name for title in titles):
            raise SettingsError(
                f"DVC would not notice a change to {path}. In {DVC_FILE}, add this line to the deps of "
                f"{', '.join(titles)}:\n    - {_dep(path, settings, stages[titles[0]])}"
            )


def _dep(path: Location, settings: Settings, stage: dict[str, Any]) -> str:
    """A file as a dep. The reference is named by its setting, so that it can move on in params.yaml alone."""
    if path != as_location(settings.validate.reference or ""):
        return inline_yaml(literal(path.as_posix()))
    prefix = f"{NAMESPACE}." * (f"{NAMESPACE}.validate" in (stage.get("params") or ()))
    return f"${{{prefix}validate.reference}}"


def _files_read(name: str, settings: Settings, imported: Sequence[Path] = ()) -> list[Location]:
    given = settings.validate
    test = settings.split.test_table if name == "split" else None
    schema = given.schema and (name in SCHEMA_READERS or test) and source_file(given.schema)
    code = [*model_files(name, settings), *[schema] * bool(schema)]
    tables = (given.input, given.reference) if name == "validate" else (test,)
    paths = (*tables, *code, *(imported if code else ()))
    return [as_location(path) for path in paths if path]


def _resolved(dep: str, settings: Settings) -> str:
    paths = {f"{SECTION_OF[name]}.{name}": settings.flat()[name] for name in PATHS}
    for key, value in paths.items():
        if value and dep in (f"${{{key}}}", f"${{{NAMESPACE}.{key}}}"):
            return str(value)
    return dep.replace(r"\${", "${")


def _absolute(name: str | Location) -> Location:
    location = as_location(name)
    return Path(os.path.normpath(location.absolute())) if isinstance(location, Path) else location


def is_output(name: str, path: Path) -> bool:
    """Whether DVC keeps this file of a stage. It is also true for a stage that dvc.yaml does not have."""
    for entry in _stages().values():
        if (found := stage_run_by(entry)) and found[0] == name:
            outs = [next(iter(out)) if isinstance(out, dict) else out for out in entry.get("outs") or ()]
            return any(path.is_relative_to(out) or Path(out).name == path.name for out in outs)
    return True


def in_experiment() -> bool:
    """Whether `dvc exp run` started this process."""
    return "DVC_EXP_BASELINE_REV" in os.environ
