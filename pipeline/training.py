"""The migration for estimators that versions up to 0.2.0 pickled: their classes were in this package."""

import sys
from types import SimpleNamespace

from .api.balancer import Balancer
from .api.classifier import BalancedClassifier
from .modeling.calibration import Calibration

_CLASSES = SimpleNamespace(
    Balancer=Balancer, BalancedClassifier=BalancedClassifier, Calibration=Calibration, Decider=SimpleNamespace
)
for _module in ("balancer", "classifier", "calibration", "decisions"):
    sys.modules[f"{__name__}.{_module}"] = _CLASSES  # type: ignore[assignment]
