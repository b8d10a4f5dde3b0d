"""Turn an imbalanced table into a validated, checked and versioned training set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import DataError, FidelityError, SettingsError, SteelyardError
from .version import VERSION as __version__

if TYPE_CHECKING:
    from .api import Result, balance
    from .releases.loading import Release, load_release
    from .training.balancer import Balancer
    from .training.classifier import BalancedClassifier
    from .training.predictor import load_model

__all__ = [
    "BalancedClassifier",
    "Balancer",
    "DataError",
    "FidelityError",
    "Release",
    "Result",
    "SettingsError",
    "SteelyardError",
    "__version__",
    "balance",
    "load_model",
    "load_release",
]

# Imported on first use, so that nobody pays for a library they do not need.
_HOMES = {
    "Release": ".releases.loading",
    "load_release": ".releases.loading",
    "Result": ".api",
    "balance": ".api",
    "Balancer": ".training.balancer",
    "BalancedClassifier": ".training.classifier",
    "load_model": ".training.predictor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
