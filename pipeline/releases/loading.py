"""A verified release, for training and for serving."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ..blocks.folders import parquet_files, read_folder
from ..blocks.frames import join
from ..settings import Settings
from ..space.transform import Transform
from ..tables.files.parquet import read_parquet, to_frame
from ..tables.files.reading import Reading
from ..tables.opening import as_input
from ..tables.schemas.load import load_schema
from .applying import Applied, Reference, applied
from .manifest import SCHEMA, TRANSFORM, verified
from .withholding import check_not_withheld

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


def load_release(path: str | PathLike[str]) -> "Release":
    """Verify every file of a release against its manifest. Tables are read when they are first used."""
    folder = Path(path)
    check_not_withheld(folder)
    manifest = verified(folder)
    described = json.loads((folder / TRANSFORM).read_bytes())
    transform = Transform.from_json(described["columns"])
    reading = Reading.from_json(described.get("reading", {}))  # format 1 recorded none
    return Release(
        folder.absolute(), manifest, transform, described["normalized"], described["classes"], reading
    )


@dataclass(frozen=True)
class Release:
    path: Path
    manifest: dict[str, Any] = field(repr=False)
    transform: Transform = field(repr=False)
    normalized: bool
    classes: list[Any]
    reading: Reading = field(repr=False)

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def passed(self) -> bool:
        """False only for a release made with `enforce: false`."""
        return bool(self.manifest["verdict"] == "pass")

    @property
    def target(self) -> Any:
        return self.transform.target

    @property
    def features(self) -> list[Any]:
        return self.transform.features

    @cached_property
    def train(self) -> pd.DataFrame:
        """The kept real rows, then the synthetic ones."""
        return self._reference.typed(self._read("train"))

    @cached_property
    def test(self) -> pd.DataFrame:
        return self._reference.typed(self._read("test"))

    @cached_property
    def lineage(self) -> pd.DataFrame:
        return self._read("lineage")

    @cached_property
    def unbalanced(self) -> pd.DataFrame:
        """The training rows as they came: none synthetic, none deleted."""
        status, source = self.lineage["status"], self.lineage["source_row"]
        real, deleted = (np.sort(source[status == word].to_numpy(np.int64)) for word in ("real", "deleted"))
        rows = self._reference.typed(join([self.train.iloc[: len(real)], self._read("deleted")]))
        return rows.take(np.argsort(np.concatenate([real, deleted]))).reset_index(drop=True)

    def apply(
        self, rows: Any, schema: Any = None, *, encoding: str | None = None, header: bool | None = None
    ) -> Applied:
        """Validate new rows, a DataFrame or a file, and give them training's columns, types and scaling.

        `schema` takes the place of the release's own, and also refuses categories that it does not list.
        A file is read as the training table was, unless `encoding` or `header` says otherwise.
        """
        given = {
            name: value for name, value in (("encoding", encoding), ("header", header)) if value is not None
        }
        Settings().changed(**given)
        source, like = (
            as_input(rows),
            replace(self._reference, reading=Reading.from_json(self.reading.to_json(), **given)),
        )
        if schema is not None:
            return applied(source, like, load_schema(schema), lenient=False)
        unchecked = (
            "The release was validated by a schema in Python. Pass it as the schema to check its rules."
        )
        notes = [unchecked] if self.manifest["schema"] == "python" else []
        return applied(source, like, self._schema, lenient=True, notes=notes)

    def _read(self, name: str) -> pd.DataFrame:
        path = self.path / f"{name}.parquet"
        return read_folder(path) if path.is_dir() else to_frame(read_parquet(path))

    @cached_property
    def _schema(self) -> "Schema | None":
        return load_schema(self.path / SCHEMA) if SCHEMA in self.manifest["files"] else None

    @cached_property
    def _reference(self) -> Reference:
        with pq.ParquetFile(parquet_files(self.path / "train.parquet")[0]) as file:
            first = to_frame(next(file.iter_batches(1)))
        return Reference(self.transform, self.normalized, self.classes, first.dtypes.to_dict(), self.reading)
