"""The train stage's model: how it predicts, and how it is stored without pickles."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Codes, Floats
from .._utils.locations import Url, as_location
from ..errors import DataError
from ..io.open_table import TableLike
from ..steps.apply import Applied, ApplyOptions, apply_release
from ..steps.layout import TrainingLayout
from .decisions import DecisionRule
from .features import Features, MatrixKind
from .model_file import read_model, write_model
from .models import ModelSpec, outputs, own_decisions


@dataclass(frozen=True)
class Predictor:
    """The model of the train stage, as `steelyard.load_model` returns it.

    Attributes
    ----------
    classes : list
        The class labels, in the order of the columns of `predict_proba`.
    threshold : float or None
        The probability of the positive class at which the decision turns. None with more than two classes.
    model : str
        The value of `train.model` that it was fitted with.
    estimator : classifier
        The fitted estimator. It reads an encoded matrix, and its probabilities are not calibrated.
    """

    model: str
    estimator: Any
    features: Features = field(repr=False)
    kind: MatrixKind = field(repr=False)
    decision_rule: DecisionRule = field(repr=False)
    layout: TrainingLayout = field(repr=False)

    @property
    def classes(self) -> list[Any]:
        """The class labels, in the order of the columns of `predict_proba`."""
        return self.layout.classes

    @property
    def threshold(self) -> float | None:
        """The probability of the positive class at which the decision turns. None with over two classes."""
        return self.decision_rule.effective_threshold(len(self.classes))

    def predict_table(
        self,
        rows: TableLike,
        schema: Any = None,
        *,
        encoding: str | None = None,
        header: bool | None = None,
        set_aside: float = 0.0,
    ) -> Applied:
        """Take raw rows to their IDs, decisions and probabilities, as `steelyard predict` does.

        Parameters
        ----------
        rows : DataFrame or path
            Raw rows, like those of the training table. They need no label.
        schema, encoding, header, set_aside : optional
            As in `Release.apply`.

        Returns
        -------
        Applied
            Its `table` has the ID and group columns that the rows have, `prediction`, and the `probability`
            of the positive class. With more than two classes, it has a `probability_CLASS` for each.
        """
        applied = apply_release(
            rows, self.layout, ApplyOptions(schema, encoding, header, set_aside, keep_ids=True)
        )
        probabilities, decisions = self.read(applied.table)
        columns = {
            f"probability_{name}": values for name, values in zip(self.classes, probabilities.T, strict=True)
        }
        if len(self.classes) == 2:
            columns = {"probability": probabilities[:, self.decision_rule.positive]}
        columns = {"prediction": pd.Series(self.classes).to_numpy()[decisions], **columns}
        names = [name for name in self.layout.transform.named("id", "group") if name in applied.table]
        ids = applied.table[names].rename(columns=lambda name: f"input_{name}" if name in columns else name)
        return replace(applied, table=ids.assign(**columns))

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        """Estimate each class's probability at the real prevalence.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows as `Release.apply` returns them. Rows that are plainly in other units are a DataError.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        self.features.check_units(rows)
        return self.read(rows)[0]

    def predict(self, rows: pd.DataFrame) -> NDArray[Any]:
        """Decide each row's class by the model's threshold.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows as `Release.apply` returns them. Rows that are plainly in other units are a DataError.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        self.features.check_units(rows)
        return pd.Series(self.classes).to_numpy()[self.read(rows)[1]]

    def read(self, rows: pd.DataFrame) -> tuple[Floats, Codes]:
        """Return each row's probabilities and decided class number, without checking the rows' units."""
        if not len(rows):
            return np.empty((0, len(self.classes))), np.empty(0, np.int32)
        with threads.limit(None):
            matrix, rule = self.features.matrix(rows, self.kind), self.decision_rule
            found = outputs(self.estimator, matrix)
            decided = own_decisions(self.estimator, matrix, found) if rule.defers else rule.decisions(found)
            return rule.probabilities(found), decided

    def save(self, path: str | PathLike[str]) -> bool:
        """Write the model for `load_model` and `steelyard predict`, with all that they need to read raw rows.

        Parameters
        ----------
        path : str or path
            The file to write, such as `model/model.skops`.

        Returns
        -------
        bool
            False if the estimator holds code of its own, so that loading it needs `trust`.
        """
        facts = {
            "model": self.model,
            "decider": self.decision_rule.to_json(),
            "medians": self.features.medians,
            "matrix": self.kind,
        }
        return write_model(self.estimator, facts | self.layout.to_json(), as_location(path))


def load_model(path: str | PathLike[str] | Url, *, trust: bool = False) -> Predictor:
    """Load the model that the train stage wrote. No pickle is run unless you allow it.

    Parameters
    ----------
    path : str or path
        The model file, or the folder that has it as `model.skops`, such as `artifacts/train`.
    trust : bool, default=False
        Allow an estimator that holds code of its own, such as your own class. Loading it runs a pickle.

    Returns
    -------
    Predictor

    Raises
    ------
    DataError
        If the file is damaged, or holds any type that the train stage does not write.

    Examples
    --------
    >>> rows = steelyard.load_release("artifacts/release").apply("new.csv").table  # doctest: +SKIP
    >>> steelyard.load_model("artifacts/train/model.skops").predict(rows)  # doctest: +SKIP
    """
    source = as_location(path)
    estimator, facts = read_model(source / "model.skops" if source.is_dir() else source, trust)
    try:
        layout, rule = TrainingLayout.from_json(facts), DecisionRule.from_json(facts["decider"])
        kind = facts.get("matrix") or ModelSpec.of(facts["model"]).kind  # version 0.2.0 stored none
        features = Features(layout.transform, layout.normalized, facts["medians"])
        return Predictor(facts["model"], estimator, features, kind, rule, layout)
    except (KeyError, TypeError) as error:
        raise DataError(
            f"{source} is not a model that Steelyard's train stage wrote: it lacks {error}."
        ) from error
