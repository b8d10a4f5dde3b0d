"""The train stage's model: how it predicts, and how it is stored without pickles."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Codes, Floats
from .._utils.locations import Url, as_location
from ..io.names import find_column
from ..io.open_table import TableLike
from ..io.other_frames import as_frame, in_memory
from ..steps.apply import Applied, ApplyOptions, apply_release
from ..steps.apply_row import RowReader, first_row
from ..steps.layout import TrainingLayout, in_units_of, written_by
from ..validation.roles import NUMBERS
from .decisions import DecisionRule
from .features import EncodedRows, Features, MatrixKind
from .inference import batch_outputs, estimators_decisions
from .metrics import amounts_in
from .model_file import StoredModel, read_model, write_model
from .one_row import RowModel


@dataclass(frozen=True)
class Predictor:
    """The model of the train stage, as `steelyard.load_model` returns it.

    Attributes
    ----------
    classes : list
        The class labels, in the order of the columns of `predict_proba`.
    threshold : float or None
        The probability of the positive class at which the decision turns. None with more than two classes,
        or with a cost by row.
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
    training: dict[str, Any] = field(default_factory=dict, repr=False)  # how it was fitted, as plain data
    seen: NDArray[np.uint32] | None = field(default=None, repr=False)  # hashes of the rows it was fitted on

    @property
    def classes(self) -> list[Any]:
        """The class labels, in the order of the columns of `predict_proba`."""
        return self.layout.classes

    @property
    def threshold(self) -> float | None:
        """The probability of the positive class at which the decision turns, if there is one."""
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
            of the positive class. With more than two classes, it has a `probability_CLASS` for each. Last,
            `unusual` names a row's values that training never saw, and is empty text in other rows.
        """
        rows = in_memory(rows)
        return self.serve(rows, ApplyOptions(schema, encoding, header, set_aside)).like(rows)

    def serve(self, rows: TableLike, options: ApplyOptions) -> Applied:
        """What `predict_table` and the command do, with the result in pandas."""
        applied = apply_release(
            rows, self._raw_layout, options._replace(keep_ids=True, any_type=self._not_numbers)
        )
        raw = applied.table
        encoded = self._raw_features.encode(raw)
        probabilities, decisions = self._score(encoded, amounts_in(raw, self.decision_rule.cost_column))

        results = {"prediction": pd.Series(self.classes).to_numpy()[decisions]}
        results |= {name: probabilities[:, label] for name, label in self._probability_names.items()}
        results["unusual"] = self.features.unusual(encoded)
        keys = {shown: raw[name] for name, shown in self._key_names.items() if name in raw}
        return replace(applied, table=pd.DataFrame(keys | results, raw.index))

    def predict_row(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """Score one raw event, with the result of `predict_table` and in a fraction of its time.

        Parameters
        ----------
        row : dict
            A raw value for each feature, with None for a missing one. It may have any other keys.

        Returns
        -------
        dict
            The row's line of `predict_table`, as plain values: its IDs, `prediction`, `probability` and
            `unusual`.

        Raises
        ------
        DataError
            If the row cannot be scored, or breaks a rule that you wrote in the schema.

        Examples
        --------
        >>> model.predict_row({"payment_id": "P17", "amount": 950.0, "shop": "web"})  # doctest: +SKIP
        {'payment_id': 'P17', 'prediction': 'fraud', 'probability': 0.31, 'unusual': ''}
        """
        plain = self._row_reader.read(row)
        # Text stands for an amount that the row lacks. Only a table can parse or refuse one.
        amount = plain.get(self._amount_name, "") if plain and self._amount_name is not None else None
        if plain is None or not isinstance(amount, int | float | None):
            return first_row(self.predict_table(self._row_reader.as_table(row)).table, missing=None)

        encoded = self._row_model.encode(plain)
        probabilities, decision = self._row_model.score(encoded, amount)
        result = {shown: plain[name] for name, shown in self._key_names.items() if name in plain}
        result["prediction"] = self.classes[decision]
        result |= {name: probabilities[label] for name, label in self._probability_names.items()}
        result["unusual"] = encoded.unusual
        return result

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        """Estimate each class's probability at the real prevalence.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows of a release, or as `Release.apply` returns them. Those of another release than the model's
            are converted. Raw rows are a DataError, unless the model reads unscaled ones.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self.read(in_units_of(as_frame(rows), self.layout.transform, self.layout.normalized))[0]

    def predict(self, rows: pd.DataFrame) -> NDArray[Any]:
        """Decide each row's class by the model's threshold.

        Parameters
        ----------
        rows : pandas.DataFrame
            Rows of a release, or as `Release.apply` returns them. Those of another release than the model's
            are converted. Raw rows are a DataError, unless the model reads unscaled ones.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        decisions = self.read(in_units_of(as_frame(rows), self.layout.transform, self.layout.normalized))[1]
        return pd.Series(self.classes).to_numpy()[decisions]

    def read(self, rows: pd.DataFrame) -> tuple[Floats, Codes]:
        """Return each row's probabilities and decided class number, without checking the rows' units."""
        scaled_by = self.layout.transform if self.layout.normalized else None
        amounts = amounts_in(rows, self.decision_rule.cost_column, scaled_by)
        return self._score(self.features.encode(rows), amounts)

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
        return write_model(StoredModel(self.estimator, self.to_json(), self.seen), as_location(path))

    def to_json(self) -> dict[str, Any]:
        """All that the model does around its estimator, as plain data, for serving in another language.

        Returns
        -------
        dict
            The `classes`, the `columns` with their ranges and levels, and the `decider` with its calibration.
        """
        facts = {
            "model": self.model,
            "decider": self.decision_rule.to_json(),
            "medians": self.features.medians,
            "typical_codes": self.features.typical_codes,
            "matrix": self.kind,
            "training": self.training,
        }
        return facts | self.layout.to_json()

    def _score(self, rows: EncodedRows, amounts: Floats | None) -> tuple[Floats, Codes]:
        if not len(rows.numbers):
            return np.empty((0, len(self.classes))), np.empty(0, np.int32)
        with threads.limit(None):
            matrix = self.features.matrix_of(rows, self.kind)
            found = batch_outputs(self.estimator, matrix)
            if self.decision_rule.defers:
                decisions = estimators_decisions(self.estimator, found, lambda: matrix)
            else:
                decisions = self.decision_rule.decisions(found, amounts)
        return self.decision_rule.probabilities(found), decisions

    @cached_property
    def _raw_layout(self) -> TrainingLayout:
        """The layout with which rows are read and checked, but neither cast nor scaled."""
        return replace(self.layout, normalized=False, dtypes={})

    @cached_property
    def _raw_features(self) -> Features:
        return replace(self.features, scaled=False)

    @cached_property
    def _amount_name(self) -> Any:
        """The column that holds the cost of a miss, or None."""
        name = self.decision_rule.cost_column
        return name and find_column(name, [item.name for item in self.layout.transform.columns])

    @cached_property
    def _not_numbers(self) -> list[Any]:
        """The columns in which any value can be scored, as the model does no arithmetic on them."""
        columns = self.layout.transform.columns
        return [item.name for item in columns if item.role not in NUMBERS and item.name != self._amount_name]

    @cached_property
    def _probability_names(self) -> dict[str, int]:
        """The output's columns of probabilities, with the class number of each."""
        if len(self.classes) == 2:
            return {"probability": self.decision_rule.positive}
        return {f"probability_{name}": label for label, name in enumerate(self.classes)}

    @cached_property
    def _key_names(self) -> dict[Any, Any]:
        """The ID and group columns, with their names in the output."""
        taken = {"prediction", *self._probability_names, "unusual"}
        names = self.layout.transform.named("id", "group")
        return {name: f"input_{name}" if name in taken else name for name in names}

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self._raw_layout, [*self._key_names, self._amount_name])

    @cached_property
    def _row_model(self) -> RowModel:
        return RowModel(self.estimator, self.features, self.kind, self.decision_rule)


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
    >>> model = steelyard.load_model("artifacts/train")  # doctest: +SKIP
    >>> model.predict_table("new.csv").table  # doctest: +SKIP
    """
    source = as_location(path)
    estimator, facts, seen = read_model(source / "model.skops" if source.is_dir() else source, trust)
    with written_by(facts["steelyard"], f"The model {source}"):
        layout = TrainingLayout.from_json(facts)
        features = Features(layout.transform, layout.normalized, facts["medians"], facts["typical_codes"])
        rule = DecisionRule.from_json(facts["decider"])
        return Predictor(
            facts["model"], estimator, features, facts["matrix"], rule, layout, facts["training"], seen
        )
