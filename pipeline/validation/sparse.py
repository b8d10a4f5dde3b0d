"""Validate a SciPy sparse matrix and its labels. Every column of the matrix is a number."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..blocks.table import Table
from ..errors import DataError, SettingsError, listing
from ..settings import Settings
from .labels import check_classes, read_labels
from .roles import Role, named_roles
from .table_checks import LARGEST
from .validated import Validated

NAME = "the sparse matrix"
TARGET = "y"


class SparseInput(NamedTuple):
    """A sparse matrix with the class of each row, which takes the place of a table."""

    matrix: Any
    target: "pd.Series[Any]"


def validate_sparse(given: SparseInput, settings: Settings) -> Validated:
    """Check the matrix and its labels. The result's table is the matrix as CSR, in its own dtype."""
    from scipy.sparse import csr_array

    if settings.oversample.method == "auto":
        raise SettingsError("Method auto needs a dense table. For a sparse matrix, name a method.")
    if named := named_roles(settings):
        raise SettingsError(f"A sparse matrix's columns are all numbers, so none can be named {named[0][1]}.")
    classes, labels, _ = read_labels(given.target)
    if (labels < 0).any():
        rows = listing((np.flatnonzero(labels < 0) + 1).tolist(), 3)
        raise DataError(f"y is empty in row {rows}. Give each row a class.")
    check_classes(classes, labels, TARGET, NAME)
    if given.matrix.ndim != 2 or given.matrix.dtype.kind == "c" or not given.matrix.shape[1]:
        raise DataError("A sparse matrix needs rows and columns of real numbers.")
    matrix = csr_array(given.matrix)
    if not (finite := np.abs(matrix.data, dtype=np.float64) < LARGEST).all():
        column = matrix.indices[finite.argmin()]
        raise DataError(f"Column {column} of {NAME} holds NaN or infinity. Replace them with numbers.")
    roles: dict[Any, Role] = dict.fromkeys(range(matrix.shape[1]), "numeric")
    return Validated(NAME, Table.of(matrix), roles | {TARGET: "target"}, classes, labels)
