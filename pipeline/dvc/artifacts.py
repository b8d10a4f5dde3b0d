"""The Parquet, NumPy and JSON files that stages pass on. Only the release is public."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.atomic import to_json, write_json
from .._utils.folders import digest
from .._utils.locations import as_location
from ..blocks.frames import Frames
from ..blocks.table import Engine, Table, serial_engine
from ..io.failures import join_failures
from ..io.kinds import Reading
from ..io.parquet import read_parquet, to_frame
from ..io.write import write_frames, write_table
from ..preprocessing.transform import Transform
from ..sampling.plan import Deletions
from ..settings import Settings
from ..steps.oversample import Oversampled
from ..steps.run import Run
from ..steps.split import Split
from ..validation.schemas.schema import Schema
from ..validation.validated import Validated
from .provenance import Record, reads

STATE = "state.json"
SPLIT_MASKS = ("held_out", "validation", "in_gap")


def _save(folder: Path, state: dict[str, Any], **vectors: NDArray[Any]) -> None:
    write_json(state, folder / STATE)
    _save_vectors(folder, **vectors)


def _save_vectors(folder: Path, **vectors: NDArray[Any]) -> None:
    for name, vector in vectors.items():
        np.save(folder / f"{name}.npy", vector, allow_pickle=False)


def save_validated(data: Validated, folder: Path, **state: Any) -> None:
    """Save the result of validate, with any further `state`."""
    write_frames(data.table, folder / "table.parquet")
    if len(data.failures):
        write_table(data.failures, folder / "failures.parquet")
    state |= {name: getattr(data, name) for name in ("roles", "classes", "notes", "time", "entities")}
    state["reading"] = data.reading.to_json()
    _save(folder, state, labels=data.labels)


def save_split(split: Split, folder: Path) -> None:
    """Save the result of split."""
    if split.supplied:
        write_frames(split.supplied, folder / "test.parquet")
    facts = ("test_counts", "on_both_sides", "shared_groups", "former_test_rows", "period", "notes")
    state = {name: getattr(split, name) for name in facts}
    _save(folder, state, **{name: getattr(split, name) for name in SPLIT_MASKS})


def save_deletions(deletions: Deletions, folder: Path, **state: Any) -> None:
    """Save the rows to delete, with any further `state`."""
    _save(folder, state, undersampled=deletions.undersampled, overlap=deletions.overlap)


def save_oversampled(run: Run, folder: Path) -> None:
    """Save the result of oversample, with the parents of the synthetic rows."""
    if len(run.oversampled.labels):
        write_frames(run.oversampled.synthetic, folder / "synthetic.parquet")
    save_deletions(
        run.deletions,
        folder,
        notes=run.oversampled.notes,
        attempts=run.oversampled.attempts,
        choice=run.choice,
    )
    _save_vectors(folder, labels=run.oversampled.labels, parents=run.oversampled.parents())


@dataclass(frozen=True)
class Artifacts:
    """Gives the running stage the artifacts of the earlier ones."""

    stage: str  # the one that is running
    root: Path
    settings: Settings
    engine: Engine
    provenance: Record  # of the running stage's artifact, to which the stage may add its inputs' hashes

    def json(self, stage: str, name: str = STATE) -> Any:
        """Read one of a stage's JSON files."""
        return json.loads((self.root / stage / name).read_bytes())

    def _vector(self, stage: str, name: str) -> NDArray[Any]:
        vector: NDArray[Any] = np.load(self.root / stage / f"{name}.npy", allow_pickle=False)
        return vector

    def _table(self, stage: str, name: str) -> Frames | None:
        path = self.root / stage / f"{name}.parquet"
        if not path.exists():
            return None
        if self.engine is serial_engine and path.is_file():
            return Table.of(to_frame(read_parquet(path), borrow=True))
        from ..io.parquet_folder import open_folder

        return open_folder(path, self.engine)

    def resume_run(self, schema: Schema | None = None) -> Run:
        """A run that has the results of all the stages that the running one reads."""
        source = as_location(self.settings.validate.input or "")
        earlier = reads(self.stage)
        run = Run(self.settings, source, schema, engine=self.engine, in_one_piece=False)
        if "validate" in earlier:
            run.resume(data=self._data())
        if "split" in earlier:
            masks: dict[str, Any] = {name: self._vector("split", name) for name in SPLIT_MASKS}
            run.resume(split=Split(**masks, supplied=self._table("split", "test"), **self.json("split")))
        if "normalize" in earlier:
            run.resume(transform=Transform.from_json(self.json("normalize", "transform.json")))
        if "clean" in earlier:
            run.resume(proposed=self._deletions("clean"))
        if "oversample" in earlier:
            run.resume(oversampled=self._oversampled(run.data), choice=self.json("oversample")["choice"])
        return run

    def _data(self) -> Validated:
        state = self.json("validate")
        table = self._table("validate", "table")
        assert table is not None
        failures = self.root / "validate" / "failures.parquet"
        return Validated(
            name=str(self.settings.validate.input),
            table=table,
            roles=state["roles"],
            classes=state["classes"],
            labels=self._vector("validate", "labels"),
            failures=to_frame(read_parquet(failures)) if failures.exists() else join_failures([]),
            notes=tuple(state["notes"]),
            reading=Reading.from_json(state["reading"]),
            time=state["time"],
            gap=self.settings.split.gap,
            entities=None if state["entities"] is None else tuple(state["entities"]),
        )

    def _deletions(self, stage: str) -> Deletions:
        notes = tuple(self.json(stage)["notes"])
        return Deletions(self._vector(stage, "undersampled"), self._vector(stage, "overlap"), notes)

    def _oversampled(self, data: Validated) -> Oversampled:
        synthetic = self._table("oversample", "synthetic") or Table.of(data.table.first.iloc[:0])
        deletions = self._deletions("oversample")
        labels = self._vector("oversample", "labels")
        parents = self._vector("oversample", "parents")
        attempts = self.json("oversample")["attempts"]
        return Oversampled(deletions, synthetic, labels, lambda: parents, deletions.notes, attempts=attempts)

    def has_settings(self, recorded: dict[str, Any]) -> bool:
        """Whether params.yaml still has the values that an earlier stage recorded."""
        now = json.loads(to_json(asdict(self.settings)))
        return all(
            value.items() <= now[name].items() if isinstance(value, dict) else value == now[name]
            for name, value in recorded.items()
        )

    def fingerprint(self) -> str:
        """A hash that identifies the balanced table. It covers the input through the provenance records."""
        return digest(
            self.root / "validate" / STATE, *(self.root / s for s in ("split", "normalize", "oversample"))
        )
