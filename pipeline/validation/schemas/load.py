"""Load a schema from a YAML file, `module:Name`, `file.py:Name`, or a pandera object."""

import importlib
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from ...errors import suggestion
from .imports import importing_from
from .mistakes import error_context
from .schema import Schema

if TYPE_CHECKING:
    from pandera.pandas import DataFrameModel, DataFrameSchema

_IN_PYTHON = re.compile(r"(?P<module>.+\.py|\w+(\.\w+)*):(?P<name>\w+)")


def schema_file(source: str) -> Path | None:
    """The file that a reference names, or None for a module outside the current folder."""
    reference = _IN_PYTHON.fullmatch(source)
    if reference is None:
        return Path(source)
    module = reference["module"]
    if module.endswith(".py"):
        return Path(module)
    stem = Path(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def load_schema(source: "str | Path | DataFrameSchema | type[DataFrameModel]") -> Schema:
    """Load a schema. Anything wrong with it is a SettingsError that names the place."""
    from .convert import convert

    if not isinstance(source, str | Path):
        name = getattr(source, "__name__", None) or getattr(source, "name", None) or "the schema"
        with error_context(name):
            return convert(source, name)
    name = str(source)
    with error_context(name):
        path = schema_file(name)
        if path is not None and not path.is_file():
            raise ValueError("no such file. Draft a schema with `steelyard schema`.")
        if reference := _IN_PYTHON.fullmatch(name):
            beside = [path.resolve().parent] if path and reference["module"].endswith(".py") else []
            folders = (Path.cwd(), *beside) if path else ()
            with importing_from(folders):
                schema = convert(_attribute(_module(reference["module"], path), reference["name"]), name)
            return replace(schema, folders=folders)
        if name.endswith(".py"):
            raise ValueError(f"name the schema in this file, as in {name}:Name")
        from .from_yaml import read_yaml

        return convert(read_yaml(Path(name)), name)


def _attribute(module: ModuleType, name: str) -> object:
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise ValueError(f"the module has no {name!r}. {suggestion(name, public)}")
    return getattr(module, name)


def _module(name: str, path: Path | None) -> ModuleType:
    if path is None:
        return importlib.import_module(name)
    path = path.resolve()
    name = path.stem if name.endswith(".py") else name
    if getattr(sys.modules.get(name), "__file__", None) == str(path):
        return sys.modules[name]
    return _run(name, path, path.read_bytes())


@cache
def _run(name: str, path: Path, code: bytes) -> ModuleType:
    """Run a file as a module that is not in `sys.modules`, once for each version of its code.

    Its checks are then pickled by value, so Dask workers need no copy of the file.
    """
    from pandera.pandas import DataFrameModel

    module = ModuleType(f"_schema_{name}")
    module.__file__ = str(path)
    module.__package__ = name if path.stem == "__init__" else name.rpartition(".")[0]
    sys.modules[module.__name__] = module
    try:
        exec(compile(code, path, "exec"), vars(module))
        for value in list(vars(module).values()):
            if isinstance(value, type) and issubclass(value, DataFrameModel) and value is not DataFrameModel:
                value.to_schema()  # annotations written as text are looked up in sys.modules
    finally:
        del sys.modules[module.__name__]
    return module
