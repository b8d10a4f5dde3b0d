"""Make and fit the models that settings name: scikit-learn's four, the boosters, and the user's own."""

import inspect
import re
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import get_tags

from .._utils import threads
from .._utils.arrays import Codes, Floats
from .._utils.user_code import importing_from, load_object
from ..errors import DataError, error_context
from ..settings import Settings
from ..settings.values import MODELS, Model
from . import boosters
from .boosters import MORE_ROUNDS
from .features import Examples, MatrixKind

# These decide for the likeliest class, so their `predict` need not be run as well.
LIKELIEST = ("RandomForestClassifier", "LogisticRegression", "HistGradientBoostingClassifier")
ENCODERS = re.compile(r"Encoder$|ColumnTransformer$|Vectorizer$")  # steps that want the table as it is


@dataclass(frozen=True)
class ModelSpec:
    """A model that is ready to be fitted: its name, how it reads rows, and the user's estimator if any."""

    name: str
    kind: MatrixKind
    prototype: Any = None

    @staticmethod
    def of(model: Model) -> "ModelSpec":
        """Load the user's code, or check that the model's library is installed."""
        if model in boosters.KINDS:
            boosters.check_installed(str(model))
            return ModelSpec(str(model), boosters.KINDS[str(model)])
        if model in MODELS:
            return ModelSpec(str(model), "codes" if model in ("forest", "boosting") else "indicators")
        with error_context(f"The model {model}"):
            made, folders = load_object(model) if isinstance(model, str) else (model.source, ())
            with importing_from(folders):
                made = (
                    made()
                    if isinstance(made, type) or (callable(made) and not hasattr(made, "fit"))
                    else made
                )
            if not hasattr(made, "fit") or not (
                gives_probabilities(made) or hasattr(made, "decision_function")
            ):
                raise ValueError(
                    f"it needs fit, and predict_proba or decision_function, which {made!r:.60} lacks."
                )
        return ModelSpec(str(model), _kind_for(made), made)

    @property
    def stops_early(self) -> bool:
        """Whether the model has a use for validation rows."""
        return (
            self.name == "boosting"
            or self.name in boosters.KINDS
            or bool(boosters.library_of(self.prototype))
        )

    def fit(
        self,
        train: Examples,
        settings: Settings,
        validation: Examples | None = None,
        out_of_bag: bool = False,
    ) -> Any:
        """Fit a new estimator. `out_of_bag` has the forest record its out-of-bag votes."""
        totals = np.bincount(train.y, train.weights)
        if not totals.all():
            raise DataError(
                "A class has no weight in the training rows. Give some of its rows a weight above 0."
            )
        held = _weighted_like(validation, totals) if self.stops_early else None
        if self.prototype is not None:
            with error_context(f"The model {self.name} could not be fitted"):
                return _fit(_seeded(self.prototype, settings.seed), train, held)
        if self.name in boosters.KINDS:
            return _fit(boosters.make(self.name, settings, held is not None), train, held)
        estimator = _built_in(self.name, train.X.shape, settings, held is not None)
        if self.name != "forest":
            with _openmp().limit(limits=1):
                return _fit(estimator, train, held)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
            _fit(estimator.set_params(oob_score=out_of_bag), train, None)
        return estimator.set_params(n_jobs=1)  # threads would add the trees' votes in any order


def _kind_for(estimator: Any) -> MatrixKind:
    """Categories come natively where an estimator can take them, and as indicators otherwise."""
    if library := boosters.library_of(estimator):
        return boosters.KINDS[library]
    first = estimator.steps[0][1] if hasattr(estimator, "steps") else estimator
    if ENCODERS.search(type(first).__name__):
        return "table"
    takes_sparse = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse
    return "indicators" if takes_sparse else "codes"


def _seeded(prototype: Any, seed: int) -> Any:
    """A fresh copy of the user's estimator, in which every `random_state` that was left open is set."""
    estimator = clone(prototype, safe=False)
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = {name: seed for name, value in params.items() if name.endswith("random_state") and value is None}
    return estimator.set_params(**unset) if unset else estimator


def _weighted_like(validation: Examples | None, totals: NDArray[Any]) -> Examples | None:
    """Weight validation rows to the training rows' class shares. None if they lack a class.

    At the real prevalence, their loss would punish the shifted prior, and go on falling as the model
    overfits.
    """
    if validation is None or not (own := np.bincount(validation.y, validation.weights, len(totals))).all():
        return None
    weights = validation.weights * (totals / own)[validation.y]
    return validation._replace(weights=weights / weights.mean())


def _fit(estimator: Any, train: Examples, validation: Examples | None) -> Any:
    options: dict[str, Any] = {}
    if np.ptp(train.weights):  # only their proportions count, so their unit cannot change the regularisation
        options[weight_keyword(estimator)] = train.weights / train.weights.mean()
    if boosters.library_of(estimator):
        options |= boosters.prepare(estimator, train, validation)
    elif validation is not None:
        options |= {"X_val": validation.X, "y_val": validation.y, "sample_weight_val": validation.weights}
    estimator.fit(train.X, train.y, **options)
    return estimator


def _built_in(model: str, shape: tuple[int, int], settings: Settings, stopping: bool) -> Any:
    if model == "forest":
        from sklearn.ensemble import RandomForestClassifier

        # Wang, Dai, Shen and Xuan 2021: Gini, and log2(features) + 1 of them tried at each split.
        return RandomForestClassifier(
            settings.train.trees,
            criterion="gini",
            max_features=int(np.log2(shape[1])) + 1,
            n_jobs=threads.count(),
            random_state=settings.seed,
        )
    if model == "svm":
        from sklearn.svm import SVC

        return SVC(kernel="rbf", random_state=settings.seed)  # Xie, Liang, Dong, Tan and Zhang 2019
    if model == "logistic":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=5000)
    from sklearn.ensemble import HistGradientBoostingClassifier

    # Without validation rows of ours, early stopping would validate on synthetic rows.
    rounds = 100 * (MORE_ROUNDS if stopping else 1)
    return HistGradientBoostingClassifier(
        max_iter=rounds, early_stopping=stopping, random_state=settings.seed
    )


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def take_out_of_bag_error(forest: Any, labels: Codes) -> float | None:
    """Return a forest's out-of-bag error, and delete its votes so that they are not stored with it."""
    votes = vars(forest).pop("oob_decision_function_")
    voted = votes.sum(axis=1) > 0
    return float((votes[voted].argmax(axis=1) != labels[voted]).mean()) if voted.any() else None


def gives_probabilities(estimator: Any) -> bool:
    """Whether an estimator has `predict_proba`."""
    return hasattr(estimator, "predict_proba")


def outputs(estimator: Any, matrix: Any) -> Floats:
    """An estimator's probabilities, or else its margins, with a column for each class."""
    if gives_probabilities(estimator):
        found = np.asarray(estimator.predict_proba(matrix))
        # float32 probabilities do not add up to 1 in float64.
        return found if found.dtype == np.float64 else found / found.sum(axis=1, keepdims=True, dtype=float)
    margins = np.asarray(estimator.decision_function(matrix), np.float64)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins]) / 2


def weight_keyword(estimator: Any) -> str:
    """The keyword by which an estimator takes sample weights. A Pipeline needs its last step's name in it."""
    if hasattr(estimator, "steps") and not get_config()["enable_metadata_routing"]:
        name, last = estimator.steps[-1]
        return f"{name}__{weight_keyword(last)}"
    return "sample_weight"


def takes_weights(model: ModelSpec) -> bool:
    """Whether a model can be given sample weights."""
    last = model.prototype
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    return last is None or bool(
        {"sample_weight", "kwargs", "fit_params", "params"} & set(inspect.signature(last.fit).parameters)
    )


def own_decisions(estimator: Any, matrix: Any, found: Floats) -> Codes:
    """The class numbers that an estimator decides on by itself. `found` are its `outputs` for the matrix."""
    usual = boosters.library_of(estimator) or type(estimator).__name__ in LIKELIEST
    return np.asarray(found.argmax(axis=1) if usual else np.ravel(estimator.predict(matrix)), np.int32)
