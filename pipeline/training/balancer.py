"""`steelyard.Balancer`: the pipeline's steps behind `fit_resample`."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .. import threads as threading
from ..api import Result
from ..arrays import Positions
from ..blocks.frames import collect
from ..errors import SettingsError
from ..ignored import ignored_notes
from ..settings import Check, Clean, Oversample, Settings, Validate, no_such_setting
from ..steps.run import Outcome, run
from . import containers

Name = str | int
Names = Sequence[Name] | Name


class Balancer(BaseEstimator):  # type: ignore[misc]
    """Clean, oversample and check X and y, and return them in the containers and types they came in.

    The parameters are the settings of params.yaml. An array's columns are named by position. After
    `fit_resample`, `source_rows_`, `lineage_` and `report_` are worked out when first read.
    """

    def __init__(
        self,
        method: str = Oversample.method,
        *,
        ratio: float = Oversample.ratio,
        counts: Mapping[Any, int] | None = Oversample.counts,
        restore: bool = Oversample.restore,
        learn_rules: bool = Oversample.learn_rules,
        k: int = Oversample.k,
        clusters: int | None = Oversample.clusters,
        sigma: float = Oversample.sigma,
        bandwidth: float = Oversample.bandwidth,
        overlap: str = Clean.overlap,
        rule: str = Clean.rule,
        neighbours: int | None = Clean.neighbours,
        max_deleted: float = Clean.max_deleted,
        undersample: float | None = Clean.undersample,
        enforce: bool = Check.enforce,
        distance_tolerance: float = Check.distance_tolerance,
        spread_tolerance: float = Check.spread_tolerance,
        variance_tolerance: float = Check.variance_tolerance,
        distribution_tolerance: float = Check.distribution_tolerance,
        rule_tolerance: float = Check.rule_tolerance,
        numeric: Names = Validate.numeric,
        integer: Names = Validate.integer,
        categorical: Names = Validate.categorical,
        id: Names = Validate.id,
        carried: Names = Validate.carried,
        weight: Name | None = Validate.weight,
        group: Name | None = Validate.group,
        seed: int = Settings.seed,
        threads: int | None = Settings.run.threads,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - self.get_params().keys():
            raise SettingsError(no_such_setting(name, self.get_params()))
        return super().set_params(**params)  # type: ignore[no-any-return]

    def settings(self, target: Any = None) -> Settings:
        """The parameters, validated."""
        given = {name: _plain(value) for name, value in self.get_params().items()}
        return Settings().standalone().changed(target=target, **given)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept real rows, in order and unchanged, then the synthetic ones."""
        self.__dict__.pop("_resampled", None)
        target = containers.target_of(X, y)
        done, rows = self._sparse(X, target) if containers.is_sparse(X) else self._dense(X, target)
        balanced, data = done.outcome.balanced, done.outcome.balanced.training.data
        labels = np.concatenate([data.labels, balanced.labels])
        labels = labels[balanced.kept] if len(balanced.deletions.rows) else labels
        spelled = containers.spelling_rows(target, data.classes, data.labels)
        self._resampled = done
        for note in ignored_notes(done.outcome.settings):  # nobody reads the report inside a grid search
            logging.getLogger("steelyard").warning(note)
        return rows, containers.take(containers.take(y, spelled), labels)

    def _dense(self, X: Any, target: "pd.Series[Any]") -> tuple["_Resampled", Any]:
        frame = containers.joined(X, target)
        settings = self.settings(frame.columns[-1])
        with threading.limit(settings.run.threads):
            done = _Resampled(run(frame, settings, None))
        balanced, data = done.outcome.balanced, done.outcome.balanced.training.data
        table = collect(balanced.table) if balanced.table.held is None else balanced.table.held
        real = len(frame) - int((balanced.deletions.rows < len(frame)).sum())
        return done, containers.like(X, table, data, real, lambda: done.sources)

    def _sparse(self, X: Any, target: "pd.Series[Any]") -> tuple["_Resampled", Any]:
        from ..steps.sparse import balance_sparse, sparse_rows

        settings = self.settings()
        with threading.limit(settings.run.threads):
            done = _Resampled(balance_sparse(X, target, settings))
        return done, type(X)(sparse_rows(X, done.outcome.balanced))

    @property
    def outcome_(self) -> Outcome:
        return self._done.outcome

    @property
    def source_rows_(self) -> Positions:
        """For each output row, the position of the input row that it is, or that seeded it."""
        return self._done.sources

    @property
    def lineage_(self) -> pd.DataFrame:
        """A line for each output row, in order, then one for each deleted row."""
        return self._done.result.lineage

    @property
    def report_(self) -> dict[str, Any]:
        """The verdict, counts and measurements, as JSON-ready data."""
        report = self._done.result.report
        if not self.outcome_.balanced.training.data.named("id"):
            return report
        return report | {
            "notes": [*report["notes"], "Balancer returns synthetic rows with their seeds' IDs."]
        }

    @property
    def _done(self) -> "_Resampled":
        if "_resampled" not in vars(self):
            raise AttributeError("Call fit_resample first. A copied or unpickled Balancer keeps no rows.")
        return self._resampled

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model must not carry its training rows."""
        return {name: value for name, value in super().__getstate__().items() if name != "_resampled"}


class _Resampled:
    """An outcome that has passed, if it must."""

    def __init__(self, outcome: Outcome) -> None:
        if outcome.settings.check.enforce:
            outcome.fidelity.enforce()
        self.outcome, self.result = outcome, Result(pd.DataFrame(), outcome)

    @cached_property
    def sources(self) -> Positions:
        balanced = self.outcome.balanced
        with threading.limit(self.outcome.settings.run.threads):
            real = np.arange(len(balanced.training.data.labels))
            return np.concatenate([real, balanced.parents()[:, 0]])[balanced.kept]


def _plain(value: Any) -> Any:
    """Grids and column selections bring NumPy's types."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
