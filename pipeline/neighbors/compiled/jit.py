"""Compile the search's functions with numba: once each, for a signature that fits any memory layout."""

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

# Compiled code allocates nothing, so it can do without reference counting.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_lock = Lock()


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: Function) -> Function:
    """Compile a function that Python calls, at its first call, or load it from numba's cache.

    A matrix that is passed directly is the user's, and may be read-only with any strides. The search's own
    arrays are passed inside named tuples.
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
    """Compile with a cache if possible. A cache that is damaged, full or read-only must not stop the work."""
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
    """Load cached code without starting the compiler, which saves a quarter of a second.

    This uses a private method of numba. If that changes, `compile` still loads the code the slow way.
    """
    with suppress(AttributeError, TypeError, OSError):
        if found := compiled._cache._load_overload(signature, compiled.targetctx):
            compiled.add_overload(found)


def _kind(argument: Any) -> Any:
    kind = numba.typeof(argument)
    return kind.copy(layout="A", readonly=True) if getattr(kind, "ndim", 0) == 2 else kind
