"""Attributes that are computed when they are first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """`functools.cached_property` without Python 3.11's lock, which would make parallel work take turns."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, holder: object, owner: type) -> Value:
        if holder is None:  # read from the class, as by help()
            return self  # type: ignore[return-value]
        vars(holder)[self.compute.__name__] = value = self.compute(holder)
        return value
