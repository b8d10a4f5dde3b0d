"""Balance a fold with a sampler of another library, or of the user's own."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Floats
from ..blocks.table import Table
from ..errors import DataError
from ..modeling.features import Examples, MatrixKind
from ..modeling.folds import FoldData
from ..modeling.forms import as_words, has_words
from ..modeling.protocols import seeded
from ..settings import Settings
from ..statistics.moments import class_moments
from ..steps.check import FinalTable, compare_with_real


class Resampled(NamedTuple):
    """What a sampler made of a fold's training rows. `table` has the features, with the numbers scaled."""

    fold: FoldData
    table: pd.DataFrame
    labels: Codes
    weights: Floats

    def examples(self, kind: MatrixKind) -> Examples:
        """The rows as a model reads them."""
        matrix = replace(self.fold.features, scaled=True).matrix(self.table, kind)
        return Examples(matrix, self.labels, self.weights)

    def passes(self, settings: Settings) -> bool:
        """Whether the rows pass the fidelity check."""
        run = self.fold.run
        blocks = Table.of(run.transform.unscaled(self.table)).view(run.transform.encode)
        rows = replace(run.dataset, blocks=blocks, labels=self.labels)
        final = FinalTable(rows, class_moments(rows), rows)
        return compare_with_real(
            run.dataset, final, run.transform, settings, "after balancing"
        ).verdict.passed


def resample(fold: FoldData, prototype: Any, seed: int) -> Resampled:
    """Give the sampler the table, or if it refuses that, a matrix of numbers. Any failure is a DataError."""
    real = fold.real("table").where(fold.run.dataset.labels >= 0)
    classes = pd.Index(fold.data.classes)
    y = classes.to_numpy()[real.y]
    problems = []
    for attempt in (_from_table, _from_matrix):
        sampler = seeded(prototype, seed)
        try:
            table, drawn = attempt(sampler, real.X.reset_index(drop=True), y)
            break
        except Exception as error:  # samplers refuse their input with errors of any type
            problems.append(f"{type(error).__name__}: {error}".splitlines()[0])
    else:
        raise DataError(" And given a matrix of numbers, ".join(dict.fromkeys(problems)))
    labels = classes.get_indexer(pd.Index(np.ravel(drawn))).astype(np.int32)
    if len(labels) != len(table) or set(labels) != set(range(len(classes))):
        raise DataError("Its fit_resample must return a class for each row, and some rows of every class.")
    if not np.ptp(real.weights):
        return Resampled(fold, table, labels, np.ones(len(labels)))
    if not hasattr(sampler, "sample_indices_"):
        raise DataError("It has no sample_indices_, so the weights cannot follow its rows.")
    return Resampled(fold, table, labels, real.weights[sampler.sample_indices_])


def _from_table(sampler: Any, table: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, Any]:
    """Categories come as words, so that a sampler of numbers does not draw between two codes."""
    categories = list(table.select_dtypes("category"))
    given = table if has_words(table) else as_words(table, categories)
    X, drawn = sampler.fit_resample(given, y)
    found = pd.DataFrame(X, columns=table.columns).reset_index(drop=True)
    for name in table.columns:
        if name in categories:
            codes = given[name].cat.categories.get_indexer(pd.Index(found[name], dtype=object))
            found[name] = pd.Categorical.from_codes(codes, table[name].cat.categories)
        else:
            found[name] = found[name].astype(np.float64)
    return found, drawn


def _from_matrix(sampler: Any, table: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, Any]:
    """A missing number is its median, and a category is indicators. A new row gets its highest level."""
    parts = [
        pd.get_dummies(values, dummy_na=values.hasnans).to_numpy(np.float64)
        if values.dtype == "category"
        else values.fillna(values.median() if values.count() else 0).to_numpy()[:, None]
        for _, values in table.items()
    ]
    X, drawn = sampler.fit_resample(np.hstack(parts), y)
    ends = np.cumsum([part.shape[1] for part in parts])
    columns: dict[Any, Any] = {}
    for (name, values), part in zip(table.items(), np.hsplit(np.asarray(X), ends[:-1]), strict=True):
        if values.dtype == "category":
            highest = part.argmax(axis=1)
            codes = np.where(highest < len(values.cat.categories), highest, -1)
            columns[name] = pd.Categorical.from_codes(codes, values.cat.categories)
        else:
            columns[name] = part[:, 0]
    return pd.DataFrame(columns), drawn
