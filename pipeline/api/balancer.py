"""`steelyard.Balancer`: the pipeline's steps behind `fit_resample`."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import InputTags, Tags

from .._utils import threads
from .._utils.arrays import Positions, count_codes, is_sparse
from ..errors import SettingsError
from ..io.other_frames import in_memory
from ..sampling.ignored_settings import ignored_notes
from ..settings import SECTION_OF, Settings, no_such_setting
from ..steps.run import Run
from ..validation.sparse import SparseInput
from . import containers
from .keywords import ColumnName, ColumnNames, checks_keywords, documents_settings, settings_from_keywords
from .result import Result, run_to_end


@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass(frozen=True)
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


def seed_from(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`: a number, or a generator, of which it takes one draw."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**32:
        return int(random_state)
    raise SettingsError(f"random_state is {random_state!r}, but should be None, a seed or a RandomState.")


@documents_settings
class Balancer(OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """Delete overlapping rows, oversample and check X and y, as a sampler of imbalanced-learn's kind.

    Columns are given by name, by position as in `categorical=[0, 3]`, or by a boolean mask.

    Parameters
    ----------
    {settings}
    random_state : int or RandomState, default=None
        scikit-learn's name for the seed, which ensembles set for each member. None goes by `seed`.

    Attributes
    ----------
    source_rows_ : ndarray of shape (n_output_rows,)
        For each output row, the position of the input row that it is, or that is its base row.
    sample_indices_ : ndarray of shape (n_output_rows,)
        The same, under imbalanced-learn's name.
    source_index_ : pandas.Index
        The same as labels of X's index.
    sampling_strategy_ : dict
        How many synthetic rows each class gained.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if those are all text.
    lineage_ : pandas.DataFrame
        Where each output row came from, and why each deleted row was deleted.
    report_ : dict
        The verdict, counts and measurements. Like the attributes about rows, it is computed when first
        read, and a pickled or cloned Balancer does not have it.

    Examples
    --------
    >>> import numpy as np
    >>> from steelyard import Balancer
    >>> X, y = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) < 60
    >>> X_balanced, y_balanced = Balancer("smote", overlap="off").fit_resample(X, y)
    >>> X_balanced.shape, int(y_balanced.sum())
    ((480, 4), 240)
    """

    _sampling_type = "bypass"  # tells imbalanced-learn's ensembles to leave the ratio to this sampler

    @checks_keywords
    def __init__(
        self,
        method: str = Settings.oversample.method,
        *,
        ratio: float = Settings.oversample.ratio,
        counts: Mapping[Any, int] | None = Settings.oversample.counts,
        restore: bool = Settings.oversample.restore,
        learn_rules: bool = Settings.oversample.learn_rules,
        k: int = Settings.oversample.k,
        clusters: int | None = Settings.oversample.clusters,
        sigma: float = Settings.oversample.sigma,
        bandwidth: float = Settings.oversample.bandwidth,
        overlap: str = Settings.clean.overlap,
        rule: str = Settings.clean.rule,
        neighbours: int | None = Settings.clean.neighbours,
        max_deleted: float = Settings.clean.max_deleted,
        exact: bool = Settings.clean.exact,
        undersample: float | None = Settings.clean.undersample,
        undersampler: str = Settings.clean.undersampler,
        shuffle: bool = Settings.release.shuffle,
        enforce: bool = Settings.check.enforce,
        distance_tolerance: float = Settings.check.distance_tolerance,
        spread_tolerance: float = Settings.check.spread_tolerance,
        variance_tolerance: float = Settings.check.variance_tolerance,
        distribution_tolerance: float = Settings.check.distribution_tolerance,
        rule_tolerance: float = Settings.check.rule_tolerance,
        numeric: ColumnNames = Settings.validate.numeric,
        integer: ColumnNames = Settings.validate.integer,
        categorical: ColumnNames = Settings.validate.categorical,
        id: ColumnNames = Settings.validate.id,
        carried: ColumnNames = Settings.validate.carried,
        weight: ColumnName | None = Settings.validate.weight,
        group: ColumnName | None = Settings.validate.group,
        entity: ColumnNames | None = Settings.validate.entity,
        seed: int = Settings.seed,
        random_state: Any = None,
        threads: int | None = Settings.run.threads,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def set_params(self, **params: Any) -> Self:
        """Set parameters. An unknown name is a SettingsError that suggests the right one."""
        for name in params.keys() - self.get_params().keys():
            raise SettingsError(no_such_setting(name, self.get_params()))
        return super().set_params(**params)  # type: ignore[no-any-return]

    def fit(self, X: Any, y: Any) -> Self:
        """Balance X and y, and keep only the attributes. This lets a Balancer end a pipeline.

        Parameters
        ----------
        X, y : array-like
            As in `fit_resample`.

        Returns
        -------
        self
        """
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Balance X and y. Neither is changed.

        Parameters
        ----------
        X : array, list of rows, DataFrame or sparse matrix of shape (n_samples, n_features)
            The features. Categories and missing values need no encoding.
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            The class of each row, as a label or one-hot.

        Returns
        -------
        X_balanced, y_balanced
            The kept real rows, in order and unchanged, then the synthetic ones, unless `shuffle` is set.
            They are in the containers and dtypes that X and y came in.
        """
        for name in [name for name in vars(self) if name.endswith("_") or name == "_result"]:
            delattr(self, name)
        X = in_memory(X)
        y = in_memory(y)
        target = containers.target_of(X, y)
        source = SparseInput(X, target) if is_sparse(X) else containers.join_target(X, target)
        *columns, label = [*range(X.shape[1]), None] if isinstance(source, SparseInput) else source.columns
        keywords = {name: value for name, value in vars(self).items() if name in SECTION_OF}
        if self.random_state is not None:
            keywords["seed"] = seed_from(self.random_state)
        run = run_to_end(Run(settings_from_keywords(keywords | {"target": label}, columns), source))
        self._result = Result(run)
        self.n_features_in_ = len(columns)
        if all(isinstance(column, str) for column in columns):
            self.feature_names_in_ = np.array(columns, object)
        kept = run.oversampled.labels[run.kept[len(run.data.labels) :]]
        gained = count_codes(kept, len(run.data.classes)).tolist()
        self.sampling_strategy_ = {name: n for name, n in zip(run.data.classes, gained, strict=True) if n}
        for note in ignored_notes(run.settings):  # nobody reads the report inside a grid search
            logging.getLogger("steelyard").warning(note)
        classes = containers.take(y, containers.spelling_rows(target, run.data.classes, run.data.labels))
        return containers.balanced_like(X, run), containers.take(classes, run.kept_labels)

    @property
    def source_rows_(self) -> Positions:
        """For each output row, the position of the input row that it is, or that is its base row."""
        with threads.limit(self.threads):
            return self._fitted._run.source_rows

    sample_indices_ = source_rows_

    @property
    def source_index_(self) -> "pd.Index[Any]":
        """For each output row, the label in X's index of the row that it is, or of its base row."""
        return self._fitted.source_index

    @property
    def lineage_(self) -> pd.DataFrame:
        """A line for each output row, in order, then one for each deleted row."""
        return self._fitted.lineage

    @property
    def report_(self) -> dict[str, Any]:
        """The verdict, counts and measurements, ready to be saved as JSON."""
        report = self._fitted.report
        has_ids = bool(self._fitted._run.data.named("id"))
        note = "Balancer gives synthetic rows the IDs of their base rows."
        return report | {"notes": report["notes"] + [note] * has_ids}

    @property
    def _fitted(self) -> Result:
        if "_result" not in vars(self):
            raise AttributeError("Call fit_resample first. A copied or unpickled Balancer keeps no rows.")
        return self._result

    def __sklearn_tags__(self) -> Any:
        """scikit-learn's tags, with those that imbalanced-learn reads from a sampler."""
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        inputs = asdict(tags.input_tags) | dict.fromkeys(
            ("sparse", "string", "categorical", "allow_nan"), True
        )
        own: dict[str, Any] = {item.name: getattr(tags, item.name) for item in fields(tags)}
        own |= {"estimator_type": "sampler", "input_tags": _InputTags(**inputs)}
        return _Tags(**own)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the training rows out of pickles."""
        return {name: value for name, value in super().__getstate__().items() if name != "_result"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Give parameters that the pickling version lacked their defaults."""
        super().__setstate__(vars(Balancer()) | state)
