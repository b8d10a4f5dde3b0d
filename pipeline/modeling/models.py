"""Make and fit the models that settings name: scikit-learn's four, the boosters, and the user's own."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Codes
from .._utils.user_code import importing_from, load_object
from ..errors import DataError, SettingsError, error_context, listing, suggestion
from ..settings import Settings
from ..settings.values import MODELS, Model
from ..steps.layout import TrainingLayout
from ..validation.labels import labels_among
from . import boosters, forms
from .features import Examples, Features, MatrixKind
from .protocols import fit_keyword, params_of, requesting_weights, seeded

PREDICTORS = ("predict", "predict_proba", "decision_function")
KINDS: dict[str, MatrixKind] = {
    "forest": "codes",
    "boosting": "codes",
    "logistic": "indicators",
    "svm": "indicators",
    **boosters.KINDS,
}


@dataclass(frozen=True)
class ModelSpec:
    """A model that is ready to be fitted: its name, how it reads rows, and the user's estimator if any."""

    name: str
    kind: MatrixKind
    prototype: Any = None

    @staticmethod
    def of(model: Model) -> "ModelSpec":
        """Load the user's code, or check that the model's library is installed. Call `suited_to` next."""
        if model in boosters.KINDS:
            boosters.check_installed(str(model))
        if model in MODELS:
            return ModelSpec(str(model), KINDS[str(model)])
        with error_context(f"The model {model}"):
            made, folders = load_object(model) if isinstance(model, str) else (model.source, ())
            if isinstance(made, type) or (callable(made) and not hasattr(made, "fit")):
                with importing_from(folders):
                    made = made()
            # On the class too, as a StackingClassifier shows these only once it is fitted.
            predicts = any(hasattr(holder, name) for holder in (made, type(made)) for name in PREDICTORS)
            if not hasattr(made, "fit") or not predicts:
                raise ValueError(f"it needs fit and predict, which {made!r:.60} lacks.")
        return ModelSpec(str(model), KINDS.get(boosters.library_of(made) or "", "dense"), made)

    def suited_to(
        self, features: Features, real: pd.DataFrame, labels: Codes, settings: Settings
    ) -> "ModelSpec":
        """Settle the form in which the model gets the categories of these rows: see `train.categories`."""
        wanted = settings.train.categories
        if self.library and wanted in ("auto", "table"):
            self._check_declared_categories(features)
            return self
        if wanted != "auto":
            return replace(self, kind=forms.KINDS[wanted])
        if self.prototype is None:
            return self
        fit = partial(self.fit, settings=settings)
        return replace(self, kind=forms.kind_by_trial(self.prototype, fit, features, real, labels))

    def suited_to_release(
        self, real: pd.DataFrame, layout: TrainingLayout, settings: Settings
    ) -> "ModelSpec":
        """`suited_to` for the real training rows of a release."""
        features = Features.fit(real, layout.transform, layout.normalized)
        labels = labels_among(real[layout.transform.target], layout.classes, "a table", "the release")
        return self.suited_to(features, real, labels, settings)

    def _check_declared_categories(self, features: Features) -> None:
        declared = boosters.declared_categories(self.prototype, features.transform.features)
        if numbers := [item.name for item in features.transform.numbers if item.name in declared]:
            raise SettingsError(
                f"The model {self.name} has {listing(numbers)} in cat_features, but they were balanced as "
                "numbers. Name them under `categorical` too."
            )

    @property
    def library(self) -> str | None:
        """The name of the booster that the model is, if it is one."""
        return self.name if self.name in boosters.KINDS else boosters.library_of(self.prototype)

    @property
    def stops_early(self) -> bool:
        """Whether the model has a use for validation rows."""
        return self.name == "boosting" or self.library is not None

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
        if validation is not None:
            has_every_class = np.bincount(validation.y, validation.weights, len(totals)).all()
            validation = validation if self.stops_early and has_every_class else None
        estimator = self._new(settings, train.X.shape[1], stopping=validation is not None)
        return self._fitted(estimator, train, validation, out_of_bag)

    def refit(self, fitted: Any, train: Examples, settings: Settings) -> Any:
        """Fit a new estimator without validation rows, for as many rounds as `fitted` kept."""
        estimator = self._new(settings, train.X.shape[1], stopping=False)
        if self.library:
            boosters.keep_rounds(estimator, fitted)
        elif self.name == "boosting":
            estimator.set_params(max_iter=fitted.n_iter_)
        return self._fitted(estimator, train, None, out_of_bag=False)

    def _fitted(self, estimator: Any, train: Examples, validation: Examples | None, out_of_bag: bool) -> Any:
        # The sums of scikit-learn's boosting depend on the number of threads.
        most = 1 if self.name == "boosting" else threads.count()
        with error_context(self._failure()), threads.limit(None), threads.limit_openmp(most):
            if self.name == "forest":
                return _fit_forest(estimator, train, out_of_bag)
            if self.name == "boosting" and validation is not None:
                estimator.set_params(max_iter=_best_rounds(estimator, train, validation))
                validation = None
            return _fit(estimator, train, validation)

    def _new(self, settings: Settings, columns: int, stopping: bool) -> Any:
        """An unfitted estimator, with `train.params` set."""
        if self.prototype is not None:
            estimator = seeded(self.prototype, settings.seed)
        elif self.library:
            estimator = boosters.make(self.name, settings, stopping)
        else:
            estimator = _built_in(self.name, columns, settings, stopping)
        if params := settings.train.params:
            with error_context(f"train.params does not suit the model {self.name}"):
                _set_params(estimator, params)
        return estimator

    def _failure(self) -> str:
        """The opening of a message about a failed fit, with the form that the user's estimator was given."""
        opening = f"The model {self.name} could not be fitted"
        if self.prototype is None or self.library:
            return opening
        form = {kind: form for form, kind in forms.KINDS.items()}.get(self.kind, self.kind)
        return f"{opening} (with categories={form})"


def _set_params(estimator: Any, params: dict[str, Any]) -> None:
    known = params_of(estimator)
    if boosters.library_of(estimator):  # which take more names than they list
        boosters.check_spelling(estimator, params)
    else:
        for name in params:
            if name not in known and "__" not in name:
                raise ValueError(f"it has no parameter {name!r}. {suggestion(name, known)}")
    estimator.set_params(**params)


def _fit(estimator: Any, train: Examples, validation: Examples | None, **options: Any) -> Any:
    if np.ptp(train.weights):  # only their proportions count, so their unit cannot change the regularisation
        options[fit_keyword(requesting_weights(estimator), "sample_weight")] = (
            train.weights / train.weights.mean()
        )
    if boosters.library_of(estimator):
        options |= boosters.prepare(estimator, train, validation)
    estimator.fit(train.X, train.y, **options)
    return estimator


def _fit_forest(forest: Any, train: Examples, out_of_bag: bool) -> Any:
    forest.set_params(oob_score=out_of_bag and forest.bootstrap)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
        _fit(forest, train, None)
    return forest.set_params(n_jobs=1)  # threads would add the trees' votes in any order


def _best_rounds(boosting: Any, train: Examples, validation: Examples) -> int:
    """The number of rounds at which scikit-learn's boosting scores best on the validation rows.

    A copy finds it. The estimator would keep the rounds after its best, and a scorer that cannot be stored.
    """
    trial = seeded(boosting, 0).set_params(early_stopping=True)
    if boosters.stops_by_rank(train, validation) and trial.scoring == "loss":
        trial.set_params(scoring="roc_auc" if validation.y.max() == 1 else "roc_auc_ovr")
    _fit(trial, train, None, X_val=validation.X, y_val=validation.y, sample_weight_val=validation.weights)
    boosting.set_params(early_stopping=False)
    return max(int(np.argmax(trial.validation_score_)), 1)  # the first score is before any round


def _built_in(model: str, columns: int, settings: Settings, stopping: bool) -> Any:
    if model == "forest":
        from sklearn.ensemble import RandomForestClassifier

        # Wang, Dai, Shen and Xuan 2021: Gini, and log2(features) + 1 of them tried at each split.
        return RandomForestClassifier(
            settings.train.trees,
            criterion="gini",
            max_features=int(np.log2(columns)) + 1,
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

    # Its own early stopping would validate on synthetic rows.
    return HistGradientBoostingClassifier(
        max_iter=settings.train.trees * (boosters.MORE_ROUNDS if stopping else 1),
        early_stopping=False,
        n_iter_no_change=boosters.PATIENCE,
        random_state=settings.seed,
    )


def take_out_of_bag_error(forest: Any, labels: Codes) -> float | None:
    """Return a forest's out-of-bag error, and delete its votes so that they are not stored with it."""
    votes = vars(forest).pop("oob_decision_function_", None)
    if votes is None:
        return None
    voted = votes.sum(axis=1) > 0
    return float((votes[voted].argmax(axis=1) != labels[voted]).mean()) if voted.any() else None
