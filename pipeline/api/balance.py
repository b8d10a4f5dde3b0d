"""`steelyard.balance`: all the steps on a table in memory."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..io.open_table import TableLike, as_input
from ..io.other_frames import in_memory
from ..settings import Settings
from ..steps.run import Run
from ..validation.schemas.load import load_schema
from .keywords import (
    ColumnName,
    ColumnNames,
    ModelLike,
    Moment,
    Span,
    checks_keywords,
    documents_settings,
    settings_from_keywords,
)
from .result import Result, run_to_end

if TYPE_CHECKING:
    from pandera.pandas import DataFrameModel, DataFrameSchema


@documents_settings
@checks_keywords
def balance(
    table: TableLike,
    target: ColumnName,
    *,
    method: str = Settings.oversample.method,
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
    threads: int | None = Settings.run.threads,
    schema: "str | PathLike[str] | DataFrameSchema | type[DataFrameModel] | None" = None,
    set_aside: float = Settings.validate.set_aside,
    encoding: str | None = Settings.validate.encoding,
    header: bool = Settings.validate.header,
    test_size: float = 0.0,
    validation_size: float = Settings.split.validation_size,
    time: ColumnName | None = Settings.split.time,
    test_from: Moment | None = Settings.split.test_from,
    gap: Span | None = Settings.split.gap,
    label_delay: Span | None = Settings.split.label_delay,
    row_key: ColumnNames = Settings.split.row_key,
    test_table: TableLike | None = None,
    normalized: bool = False,
    models: Sequence[ModelLike] | ModelLike = ("forest",),
    metric: str | Callable[..., float] = "g_mean",
    exhaustive: bool = Settings.compare.exhaustive,
    grid: Mapping[str, Sequence[Any]] | None = Settings.compare.grid,
    folds: int = Settings.compare.folds,
    repeats: int = Settings.compare.repeats,
) -> Result:
    """Validate a table, delete overlapping rows, oversample it, and check that its classes survived.

    Parameters
    ----------
    table : DataFrame or path
        A pandas, Polars, DuckDB or Arrow table, lazy ones too. Or the path or URL of a CSV, TSV, Parquet,
        xlsx or ARFF file, a Parquet folder or a Delta table. It is never changed.
    target : str or int
        The column that holds the class.
    {settings}
    schema : path, DataFrameSchema or DataFrameModel, default=None
        A pandera schema that the input and the balanced table must both pass.
    test_table : DataFrame or path, default=None
        Your own test rows, instead of holding some out.

    Returns
    -------
    Result
        The balanced table, with its test rows, lineage and report.

    Raises
    ------
    SettingsError, DataError, FidelityError
        For a bad setting, an invalid table, and a balanced table that fails the check.

    Examples
    --------
    >>> import steelyard
    >>> result = steelyard.balance("data/hypothyroid.csv", "label", ratio=0.5, test_size=0.25)
    >>> counts = result.table["label"].value_counts()
    >>> round(float(counts.min() / counts.max()), 2), len(result.test)
    (0.5, 791)
    """
    table = in_memory(table)
    return Result(run_to_end(start_run(**locals())), table)


def start_run(
    table: TableLike, schema: Any = None, test_table: TableLike | None = None, **keywords: Any
) -> Run:
    """A run on a table in memory, of which no step has been taken yet."""
    source = as_input(table)
    settings = settings_from_keywords(keywords, list(source) if isinstance(source, pd.DataFrame) else None)
    loaded = None if schema is None else load_schema(schema)
    return Run(settings, source, loaded, None if test_table is None else as_input(test_table))
