"""Turn an imbalanced table into a validated, checked and versioned training set.

balance             Validate, clean, oversample and check a DataFrame or a file.
compare             Find out by cross-validation whether balancing helps, and which kind.
Balancer            The same steps as `balance`, behind imbalanced-learn's `fit_resample`.
BalancedClassifier  A scikit-learn classifier that balances inside `fit`, and gives real probabilities.
evaluate            Score a saved model on labelled rows, alone or against another.
diff                Name the columns that have drifted between two tables or releases.
load_release        Open the training set that `dvc repro` made, and transform new rows like it.
load_model          Open the model of the train stage.
"""

from typing import TYPE_CHECKING, Any

from .errors import DataError, DriftError, FidelityError, SettingsError, SteelyardError
from .version import VERSION as __version__

if TYPE_CHECKING:
    from .api.balance import balance as balance
    from .api.balancer import Balancer as Balancer
    from .api.classifier import BalancedClassifier as BalancedClassifier
    from .api.compare import Comparison as Comparison
    from .api.compare import compare as compare
    from .api.diff import Difference as Difference
    from .api.diff import diff as diff
    from .api.evaluate import Evaluation as Evaluation
    from .api.evaluate import evaluate as evaluate
    from .api.result import Result as Result
    from .modeling.predictor import Predictor as Predictor
    from .modeling.predictor import load_model as load_model
    from .modeling.training_data import TrainingData as TrainingData
    from .releases.loading import Release as Release
    from .releases.loading import load_release as load_release

# Imported on first use, so that nobody waits for a library that they do not need.
_MODULES = {
    ".api.balance": ["balance"],
    ".api.result": ["Result"],
    ".api.compare": ["compare", "Comparison"],
    ".api.diff": ["diff", "Difference"],
    ".api.evaluate": ["evaluate", "Evaluation"],
    ".api.balancer": ["Balancer"],
    ".api.classifier": ["BalancedClassifier"],
    ".releases.loading": ["load_release", "Release"],
    ".modeling.predictor": ["load_model", "Predictor"],
    ".modeling.training_data": ["TrainingData"],
}
__all__ = ["DataError", "DriftError", "FidelityError", "SettingsError", "SteelyardError", "__version__"]
__all__ += [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            from ._utils.host import import_quietly

            return getattr(import_quietly(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
