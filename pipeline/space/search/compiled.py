"""How the search's functions are compiled: once, for one signature that fits every memory layout."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from threading import Lock
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

# Callers allocate, so compiled code counts no references.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_lock = Lock()


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function at its first call, or load it from the cache.

    Matrices passed bare are the user's: read-only, with any strides. Our own travel in named tuples.
    """
    # numba watches only the function's own file, and would keep stale code for what it calls in the others.
    function.__qualname__ += f"_{_SOURCES:x}"
    compiled: Any = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        with _lock:
            if compiled is None:
                compiled = _compile(function, tuple(map(_kind, arguments)))
        return compiled(*arguments)

    return cast(Function, call)


def _compile(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """The cache only saves time, so one that is damaged, full or read-only must not stop the work."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # no folder can be written
        compiled.enable_caching()
    try:
        _load(compiled, signature)
        compiled.compile(signature)
    except (OSError, EOFError, ValueError, UnpicklingError, RuntimeError):
        if not compiled.overloads:
            with suppress(OSError):
                compiled.recompile()  # which empties the cache, so that the next run fills it again
            compiled = numba.njit(**_OPTIONS)(function)
            compiled.compile(signature)
    compiled.disable_compile()
    return compiled


def _load(compiled: Any, signature: tuple[Any, ...]) -> None:
    """Take cached code without setting up the compiler, which numba would do first, in a quarter of a second.

    This is private to numba. If it changes, `compile` still loads the code the slow way.
    """
    with suppress(AttributeError, TypeError, OSError):
        if found := compiled._cache._load_overload(signature, compiled.targetctx):
            compiled.add_overload(found)


def _kind(argument: Any) -> Any:
    kind = numba.typeof(argument)
    return kind.copy(layout="A", readonly=True) if getattr(kind, "ndim", 0) == 2 else kind
