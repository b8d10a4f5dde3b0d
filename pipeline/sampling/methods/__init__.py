"""The oversampling methods. Each is a function in a file of its name, and is listed in `settings.Method`."""

from collections.abc import Callable
from importlib import import_module
from typing import get_args

from ...settings.values import Method
from ..minority import Minority, SamplingPlan

_FILES = {name: name.replace("-", "_") for name in get_args(Method) if name not in ("auto", "none")}
METHODS: dict[str, Callable[[Minority], SamplingPlan]] = {
    name: getattr(import_module(f".{file}", __name__), file) for name, file in _FILES.items()
}
