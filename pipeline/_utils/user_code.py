"""Load a schema or a model from the user's own Python code."""

import importlib
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from ..errors import suggestion

_lock = RLock()
CODE_REFERENCE = re.compile(r"(?P<module>.+\.py|\w+(\.\w+)*):(?P<name>\w+)")


@contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """Put folders on `sys.path` inside this block. Several threads may do so at once."""
    entries = list(map(str, folders))
    with _lock:
        sys.path += entries
    try:
        yield
    finally:
        with _lock:
            for entry in entries:
                del sys.path[max(n for n, found in enumerate(sys.path) if found == entry)]


def file_behind(source: str) -> Path | None:
    """The file that a reference names, or None for a module outside the current folder."""
    reference = CODE_REFERENCE.fullmatch(source)
    if reference is None:
        return Path(source)
    module = reference["module"]
    if module.endswith(".py"):
        return Path(module)
    stem = Path(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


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

    What it defines is then pickled by value, so workers need no copy of the file.
    """
    module = ModuleType(f"_user_{name}")
    module.__file__ = str(path)
    module.__package__ = name if path.stem == "__init__" else name.rpartition(".")[0]
    sys.modules[module.__name__] = module
    try:
        exec(compile(code, path, "exec"), vars(module))
        for value in list(vars(module).values()):  # pandera looks a model's annotations up in sys.modules
            if (
                isinstance(value, type)
                and value.__module__ == module.__name__
                and hasattr(value, "to_schema")
            ):
                value.to_schema()
    finally:
        del sys.modules[module.__name__]
    return module


def load_object(reference: str) -> tuple[Any, tuple[Path, ...]]:
    """Return what `module:name` or `file.py:name` names, and the folders from which its code may import."""
    (module, _, name) = reference.rpartition(":")
    path = file_behind(reference)
    if path is not None and not path.is_file():
        raise ValueError("no such file.")
    beside = [path.resolve().parent] if path and module.endswith(".py") else []
    folders = (Path.cwd(), *beside) if path else ()
    with importing_from(folders):
        return _attribute(_module(module, path), name), folders
