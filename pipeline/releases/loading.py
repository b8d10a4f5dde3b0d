"""Load a verified release, for training and for serving."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._utils.arrays import Mask, Positions
from .._utils.locations import Location, Url, as_location
from ..blocks.frames import Frames, concat_frames, filter_table
from ..blocks.table import Engine, serial_engine
from ..io.kinds import Reading
from ..io.open_table import TableLike
from ..io.other_frames import in_memory
from ..io.parquet import read_parquet, to_frame
from ..io.parquet_folder import open_folder, parquet_files, read_folder
from ..io.sizes import open_parquet
from ..preprocessing.transform import Transform
from ..settings import SECTION_OF, SECTIONS, Settings, parse
from ..statistics.profile import Profile
from ..steps.apply import Applied, ApplyOptions, apply_release
from ..steps.apply_row import RowServer
from ..steps.layout import TrainingLayout, with_scaling, written_by
from ..steps.profiling import profile_with_rules
from .manifest import PROFILE, SCHEMA, TRANSFORM, UNITS, check_not_withheld, verify

if TYPE_CHECKING:
    from ..modeling.training_data import TrainingData


def load_release(path: str | PathLike[str] | Url) -> "Release":
    """Open a release, after verifying every file against its manifest.

    Parameters
    ----------
    path : str or path
        The release folder, such as `artifacts/release` or `s3://bucket/release`.

    Returns
    -------
    Release

    Raises
    ------
    DataError
        If the release is damaged or incomplete, or has a newer format.
    FidelityError, DriftError
        If an experiment withheld it, because its table failed the check or drifted.

    Examples
    --------
    >>> release = steelyard.load_release("artifacts/release")  # doctest: +SKIP
    >>> X, y = release.train[release.features], release.train[release.target]  # doctest: +SKIP
    """
    folder = as_location(path)
    check_not_withheld(folder)
    manifest = verify(folder)
    described = json.loads((folder / TRANSFORM).read_bytes())
    with written_by(manifest["steelyard"], f"The release {folder}"):
        transform = Transform.from_json(described["columns"])
        reading = Reading.from_json(described.get("reading", {}))  # format 1 recorded none
    return Release(
        folder.absolute(), manifest, transform, described["normalized"], described["classes"], reading
    )


@dataclass(frozen=True)
class Release:
    """A verified training set, as `steelyard.load_release` returns it. Tables are read when first used.

    Attributes
    ----------
    train : pandas.DataFrame
        The kept real rows, then the synthetic ones, unless they were shuffled.
    test : pandas.DataFrame
        The held-out real rows.
    validation : pandas.DataFrame
        Further held-out real rows, for early stopping and calibration. Empty unless they were asked for.
    unbalanced : pandas.DataFrame
        The real training rows before any was deleted, for fitting a baseline.
    lineage : pandas.DataFrame
        Where each row came from.
    features : list
        The names of the columns that a model should read.
    target : str
        The name of the column that holds the class.
    classes : list
        The class labels.
    normalized : bool
        Whether the numbers are min-max scaled.
    id : str
        A hash that identifies the release.
    passed : bool
        Whether the table passed the fidelity check.
    manifest : dict
        The hashes, settings, counts and verdict.
    """

    path: Location
    manifest: dict[str, Any] = field(repr=False)
    transform: Transform = field(repr=False)
    normalized: bool
    classes: list[Any]
    reading: Reading = field(repr=False)

    @property
    def id(self) -> str:
        """A hash that identifies the release."""
        return str(self.manifest["id"])

    @property
    def passed(self) -> bool:
        """Whether the table passed the check. It is False only for a release made with `enforce: false`."""
        return bool(self.manifest["verdict"] == "pass")

    @property
    def target(self) -> Any:
        """The name of the column that holds the class."""
        return self.transform.target

    @property
    def features(self) -> list[Any]:
        """The names of the columns that a model should read."""
        return self.transform.features

    @cached_property
    def train(self) -> pd.DataFrame:
        """The kept real rows, then the synthetic ones."""
        return self._as_released(self.read_table("train"))

    @cached_property
    def test(self) -> pd.DataFrame:
        """The held-out real rows."""
        return self._as_released(self.read_table("test"))

    @cached_property
    def validation(self) -> pd.DataFrame:
        """The real rows for early stopping and calibration. It is empty unless they were asked for."""
        if self.manifest["format"] < 3:
            return self.test.iloc[:0]
        return self._as_released(self.read_table("validation"))

    @cached_property
    def lineage(self) -> pd.DataFrame:
        """Where each row came from, and what became of each input row."""
        return self.read_table("lineage")

    @cached_property
    def unbalanced(self) -> pd.DataFrame:
        """The real training rows before any was deleted."""
        status = self.lineage["status"]
        source = self.lineage["source_row"]
        real, deleted = (source[status == word].to_numpy(np.int64) for word in ("real", "deleted"))
        rows = self._as_released(concat_frames([self.train[self.is_real], self.read_table("deleted")]))
        return rows.take(np.argsort(np.concatenate([real, np.sort(deleted)]))).reset_index(drop=True)

    def units(self, table: str) -> Positions | None:
        """A number for each row of a table, which related rows share, such as one customer's.

        Parameters
        ----------
        table : {'unbalanced', 'validation', 'test'}
            All three share one numbering.

        Returns
        -------
        ndarray or None
            None for a release before format 4, and for test rows that came from a `test_table`.
        """
        statuses = {"unbalanced": ["real", "deleted"], "validation": ["validation"], "test": ["test"]}
        sources = self.lineage["source_row"][self.lineage["status"].isin(statuses[table])]
        supplied = table == "test" and len(sources) != self.manifest["rows"]["test"]
        if UNITS not in self.manifest["files"] or supplied:
            return None
        units = self.read_table("units")["unit"].to_numpy(np.int64)
        return units.take(np.sort(sources.to_numpy(np.int64)))

    @property
    def is_real(self) -> Mask:
        """Which training rows are real. They come first unless they were shuffled."""
        rows = self.manifest["rows"]
        if self.manifest["settings"]["release"].get("shuffle"):
            return np.asarray(self.lineage["status"].iloc[: rows["output"]] == "real")
        return np.arange(rows["output"]) < int(rows["kept"])

    def apply(
        self,
        rows: TableLike,
        schema: Any = None,
        *,
        encoding: str | None = None,
        header: bool | None = None,
        set_aside: float = 0.0,
        keep_ids: bool = False,
    ) -> Applied:
        """Validate new rows, and give them the columns, dtypes and scaling of the training rows.

        Parameters
        ----------
        rows : DataFrame or path
            Raw rows. They need no label and no IDs.
        schema : path, DataFrameSchema or DataFrameModel, default=None
            A schema to use instead of the release's own. All of its rules refuse rows, drafted ones too.
        encoding : str, default=None
            The file's encoding, if it is not that of the training table.
        header : bool, default=None
            Whether the file has a header, if that differs from the training table.
        set_aside : float, default=0.0
            The share of the rows that may be invalid. They are left out, instead of all rows being refused.
        keep_ids : bool, default=False
            Keep the ID columns, which the training rows do not have.

        Returns
        -------
        Applied
            The rows as `table`, in their own order; a `report` on drift and on values that training never
            saw; and the invalid rows as `set_aside`.
        """
        rows = in_memory(rows)
        return self.serve(rows, ApplyOptions(schema, encoding, header, set_aside, keep_ids)).like(rows)

    def serve(self, rows: TableLike, options: ApplyOptions) -> Applied:
        """What `apply` and the command do, with the result in pandas."""
        return apply_release(rows, self.profiled_layout, options)

    def apply_row(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """Validate and transform one row, with the same result as `apply` and in microseconds.

        Parameters
        ----------
        row : dict
            A raw value for each feature. None stands for a missing value.

        Returns
        -------
        dict
            The row as `apply` would give it, with NaN for a missing value.

        Raises
        ------
        DataError
            If the row is invalid.
        """
        return self._row_server(row)

    def matrices(self, model: Any = None, categories: str = "auto") -> "TrainingData":
        """Encode the rows for a model of your own.

        Parameters
        ----------
        model : str or classifier, default=None
            The model that will read them, or its name. LightGBM, XGBoost and CatBoost get DataFrames with
            missing values, and categories in their native form. None gives a dense matrix of numbers
            without missing values, which any estimator accepts.
        categories : str, default='auto'
            The form of the categories: 'indicators', 'sparse', 'codes' or 'table'. 'auto' goes by the model.

        Returns
        -------
        TrainingData
            The `train`, `validation` and `test` rows, and `calibrate` for the fitted model.

        Examples
        --------
        >>> data = release.matrices("lightgbm")  # doctest: +SKIP
        >>> model = LGBMClassifier().fit(data.train.X, data.train.y)  # doctest: +SKIP
        >>> data.calibrate(model, threshold="cost:20").save("model/model.skops")  # doctest: +SKIP
        """
        from ..modeling.models import ModelSpec
        from ..modeling.training_data import TrainingData
        from .reference import record_of

        if model is None:
            model = "logistic"
            categories = "indicators" if categories == "auto" else categories
        own = Settings().changed(model=model, categories=categories)
        kind = (
            ModelSpec.of(own.train.model).suited_to_release(self.unbalanced, self.profiled_layout, own).kind
        )
        return TrainingData(self, self.profiled_layout, self.settings, kind, record_of(self))

    @cached_property
    def settings(self) -> Settings:
        """The settings that made the release, with the choice of `method: auto` filled in."""
        tree = dict(self.manifest["settings"])
        tree["oversample"] = oversample = dict(tree.pop("chosen", tree["oversample"]))
        if oversample["counts"]:  # JSON has turned the classes into text
            names = {json.dumps(name): name for name in self.classes if not isinstance(name, str)}
            oversample["counts"] = {
                names.get(name, name): count for name, count in oversample["counts"].items()
            }
        with self._written_by():
            return parse(_known_settings(tree))

    def _as_released(self, frame: pd.DataFrame) -> pd.DataFrame:
        return with_scaling(self.layout.typed(frame), self.layout.scaling)

    def _written_by(self) -> AbstractContextManager[None]:
        return written_by(self.manifest["steelyard"], f"The release {self.path}")

    def read_table(self, name: str) -> pd.DataFrame:
        """One of the release's Parquet tables, as it is stored."""
        path = self.path / f"{name}.parquet"
        return read_folder(path) if path.is_dir() else to_frame(read_parquet(path))

    @cached_property
    def layout(self) -> TrainingLayout:
        """What new rows must be made to look like."""
        with open_parquet(parquet_files(self.path / "train.parquet")[0]) as file:
            first = to_frame(next(file.iter_batches(1)))
        schema = None
        if SCHEMA in self.manifest["files"]:
            schema = (self.path / SCHEMA).read_text(encoding="utf-8-sig")
        return TrainingLayout(
            self.transform,
            self.normalized,
            self.classes,
            self.reading,
            schema,
            python_schema=bool(self.manifest.get("rules_not_stored", self.manifest["schema"] == "python")),
            dtypes=first.dtypes.to_dict(),
            before_format_4=self.manifest["format"] < 4,
        )

    @cached_property
    def _row_server(self) -> RowServer:
        return RowServer(self.profiled_layout)

    @cached_property
    def profiled_layout(self) -> TrainingLayout:
        """The layout with the profile of the real training rows, which formats 1 and 2 do not store."""
        if PROFILE in self.manifest["files"]:
            stored = json.loads((self.path / PROFILE).read_bytes())
            with self._written_by():
                return replace(self.layout, profile=Profile.from_json(stored))
        rows = self.real_rows()
        return replace(
            self.layout, profile=profile_with_rules(rows, self.transform, np.ones(len(rows), bool))
        )

    def real_rows(self, engine: Engine = serial_engine) -> Frames:
        """The real training rows in their own units, read block by block."""
        real = filter_table(open_folder(self.path / "train.parquet", engine), self.is_real)
        if self.manifest["rows"]["deleted"]:
            real += open_folder(self.path / "deleted.parquet", engine)
        return real.view(self.transform.unscaled) if self.normalized else real


def _known_settings(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the settings that only another version has. The tables already show their effect."""
    known = {name: value for name, value in tree.items() if SECTION_OF.get(name) == ""}
    for section in SECTIONS.keys() & tree.keys():
        known[section] = {
            name: value for name, value in tree[section].items() if SECTION_OF.get(name) == section
        }
    return known
