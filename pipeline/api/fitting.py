"""Fit the estimator of a `BalancedClassifier` on draws, with the weights and other values of their rows."""

import re
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .._utils.arrays import Codes, Floats, Positions, mask_of
from ..modeling.calibration import OutOfFoldPredictions, calibrate
from ..modeling.decisions import DecisionRule, Priors
from ..modeling.folds import FoldData
from ..modeling.protocols import (
    fit_keyword,
    gives_probabilities,
    is_search,
    requesting_weights,
    reseeded,
    routes_metadata,
)
from ..preprocessing.splitting import Fold
from . import containers
from .draws import AveragedClassifier, Draw, Drawer
from .searches import FinishedSearch, RealFolds, steps_of

KEPT_DRAWS = 10  # a search's candidates share the draws of this many folds


class Fitter:
    """Everything that one call of `BalancedClassifier.fit` was given, and the fits that are made of it."""

    def __init__(
        self, drawer: Drawer, hidden: list[Any], weights: Floats | None, groups: Any, params: dict[str, Any]
    ) -> None:
        """The `hidden` columns are dropped before the estimator, and `params` are passed on to it."""
        self.drawer = drawer
        self.hidden = hidden
        self.weights = weights
        self.groups = groups
        self.params = params
        self._folds = RealFolds(self.visible(), drawer.y, groups)
        self._config = get_config()  # which a search changes, and its workers lack
        self._draws: dict[bytes, Draw] = {}

    def visible(self, rows: Positions | None = None) -> Any:
        """Real rows as the estimator sees them; by default, all."""
        X = self.drawer.X if rows is None else containers.take(self.drawer.X, rows)
        return containers.drop(X, self.hidden)

    def search(self, estimator: Any) -> FinishedSearch | None:
        """Run the search that an estimator is or ends in, if any."""
        if not is_search(steps_of(estimator)[-1][1]):
            return None
        return FinishedSearch(
            estimator, self._trial, self._folds, self.visible(), self.drawer.y, self.weights
        )

    def members(self, estimator: Any, draws: int, fold: FoldData | None = None) -> list[Any]:
        """A copy of the estimator for each draw from a fold's training rows, or without one from all rows."""
        source = fold or FoldData(self.drawer.data)
        members = []
        for number in range(draws):
            draw = self.drawer.draw(source, number) if fold or number else self.drawer.first
            members.append(self._fit(reseeded(estimator, number), draw, final=fold is None))
        return members

    def priors(self, fitted: Any, draw: Draw, rows: Positions | slice = slice(None)) -> Priors:
        """The classes' weights in some real `rows` and in a draw from them, in the estimator's order."""
        classes = self.classes_of(fitted)
        weights = np.ones(len(self.drawer.y)) if self.weights is None else self.weights
        followed = None if self.weights is None else self.weights[draw.source_rows()]
        real = np.bincount(self.labels(fitted)[rows], weights[rows], len(classes))
        trained = np.bincount(pd.Index(classes).get_indexer(pd.Index(draw.y)), followed, len(classes))
        return Priors(real, trained, not gives_probabilities(fitted))

    def classes_of(self, fitted: Any) -> Any:
        """The labels, in the order of an estimator's outputs. XGBoost calls False and True 0 and 1."""
        return np.unique(self.drawer.y) if self.drawer.y.dtype == bool else fitted.classes_

    def labels(self, fitted: Any) -> Codes:
        """For each real row, the column of its class in an estimator's outputs."""
        columns = pd.Index(self.classes_of(fitted)).get_indexer(pd.Index(self.drawer.spelled))
        return np.asarray(columns[self.drawer.data.labels], np.int32)

    def _trial(self, estimator: Any, rows: Positions) -> tuple[Any, DecisionRule]:
        """One fit for a search, with the shift that takes its probabilities back to the real prevalence."""
        key = rows.tobytes()
        draw = self._draws.get(key)
        if draw is None:
            left_out = ~mask_of(len(self.drawer.y), rows)
            draw = self.drawer.draw(FoldData(self.drawer.data, Fold(left_out, np.zeros_like(left_out))), 0)
            if len(self._draws) < KEPT_DRAWS:
                self._draws[key] = draw
        with config_context(**self._config):
            fitted = self._fit(reseeded(estimator, 0), draw, final=False)
        priors = self.priors(fitted, draw, rows)
        shift = calibrate(OutOfFoldPredictions.none(len(priors.real)), priors.shift, priors.margins)
        return fitted, DecisionRule(0, shift)

    def _fit(self, estimator: Any, draw: Draw, final: bool) -> Any:
        with self._folds.given_to(estimator, draw):
            params = self.params | self._metadata(estimator)
            adapted = {name: self._adapted(name, value, draw, final) for name, value in params.items()}
            estimator.fit(containers.drop(draw.X, self.hidden), draw.y, **adapted)
        return estimator

    def _metadata(self, estimator: Any) -> dict[str, Any]:
        """The weights, and the groups if the estimator has a use for them. Under routing, as it requests."""
        wanted = {"sample_weight": True, "groups": has_fit_parameter(steps_of(estimator)[-1][1], "groups")}
        if routes_metadata():
            routing = get_routing_for_object(requesting_weights(estimator))
            last = get_routing_for_object(steps_of(estimator)[-1][1])
            declined = isinstance(last, MetadataRequest) and last.fit.requests.get("sample_weight") is False
            wanted["sample_weight"] = bool(routing.consumes("fit", ["sample_weight"])) or not declined
            wanted["groups"] = bool(routing.consumes("fit", ["groups"]))
        given = {"sample_weight": self.weights, "groups": self.groups}
        return {
            fit_keyword(estimator, name): values
            for name, values in given.items()
            if values is not None and wanted[name]
        }

    def _adapted(self, name: str, value: Any, draw: Draw, final: bool) -> Any:
        """A fit parameter for a draw."""
        name = name.rpartition("__")[2]
        hide = partial(containers.drop, names=self.hidden)
        if name == "eval_set" and isinstance(value, list | tuple):
            pairs = [value] if len(value) == 2 and not isinstance(value[0], list | tuple) else value
            return [(hide(pair[0]), *pair[1:]) if isinstance(pair, list | tuple) else pair for pair in pairs]
        if name in ("eval_X", "X_val"):
            return tuple(map(hide, value)) if isinstance(value, tuple) else hide(value)
        if name == "callbacks":  # which may record what they see
            return value if final else deepcopy(value)
        length = len(value) if isinstance(value, list | tuple) else (*getattr(value, "shape", ()), None)[0]
        per_row = length == len(self.drawer.y) and not re.search("^eval_|_val$|features?$", name)
        return containers.take(value, draw.source_rows()) if per_row else value

    def __getstate__(self) -> dict[str, Any]:
        """A search's worker processes draw their own rows."""
        return vars(self) | {"_draws": {}}


def averaged(members: list[Any]) -> Any:
    """The only member, or else one classifier that averages them."""
    return members[0] if len(members) == 1 else AveragedClassifier(members)
