"""What the stages hand to each other, as Parquet, NumPy vectors and JSON. Only the release is for others."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..blocks.frames import Frames
from ..blocks.table import Engine, Table, in_turn
from ..releases.hashes import digest
from ..reports.saving import as_json, write_json
from ..sampling.plan import Deletions
from ..settings import Settings
from ..space.transform import Transform
from ..steps.normalize import training_rows
from ..steps.oversample import Balanced, Training
from ..steps.saving import save
from ..steps.split import Split
from ..steps.validate import Validated
from ..tables import failures as failing
from ..tables.files.parquet import read_parquet, to_frame
from ..tables.files.reading import Reading
from ..tables.files.write import write_table
from .provenance import Record

STATE = "state.json"


def _save(folder: Path, state: dict[str, Any], **vectors: NDArray[Any]) -> None:
    write_json(state, folder / STATE)
    for name, vector in vectors.items():
        np.save(folder / f"{name}.npy", vector, allow_pickle=False)


def save_validated(data: Validated, folder: Path, **state: Any) -> None:
    save(data.table, folder / "table.parquet")
    if len(data.failures):
        write_table(data.failures, folder / "failures.parquet")
    state |= {
        "roles": data.roles,
        "classes": data.classes,
        "notes": data.notes,
        "time": data.time,
        "reading": data.reading.to_json(),
    }
    _save(folder, state, labels=data.labels)


def save_split(split: Split, folder: Path) -> None:
    if split.supplied:
        save(split.supplied, folder / "test.parquet")
    state = {
        "test_counts": split.test_counts,
        "on_both_sides": split.on_both_sides,
        "shared_groups": split.shared_groups,
    }
    _save(folder, state, held_out=split.held_out)


def save_transform(transform: Transform, folder: Path) -> None:
    write_json(transform.to_json(), folder / "transform.json")


def save_deletions(deletions: Deletions, folder: Path) -> None:
    _save(folder, {"notes": deletions.notes}, thinned=deletions.thinned, overlap=deletions.overlap)


def save_balanced(balanced: Balanced, folder: Path) -> None:
    if len(balanced.labels):
        save(balanced.synthetic, folder / "synthetic.parquet")
    deletions = balanced.deletions
    _save(
        folder,
        {"notes": balanced.notes, "choice": balanced.choice},
        thinned=deletions.thinned,
        overlap=deletions.overlap,
        labels=balanced.labels,
        parents=balanced.parents(),
    )


@dataclass(frozen=True)
class Store:
    """The artifacts of earlier stages, each read when it is first used."""

    root: Path
    settings: Settings
    engine: Engine
    provenance: Record  # of the running stage's artifact, to which the stage may add its inputs' hashes

    def json(self, stage: str, name: str = STATE) -> Any:
        return json.loads((self.root / stage / name).read_bytes())

    def _vector(self, stage: str, name: str) -> NDArray[Any]:
        vector: NDArray[Any] = np.load(self.root / stage / f"{name}.npy", allow_pickle=False)
        return vector

    def _table(self, stage: str, name: str) -> Frames | None:
        path = self.root / stage / f"{name}.parquet"
        if not path.exists():
            return None
        if self.engine is in_turn and path.is_file():
            return Table.of(to_frame(read_parquet(path), borrow=True))
        from ..blocks.folders import open_folder

        return open_folder(path, self.engine)

    @cached_property
    def data(self) -> Validated:
        state, table = self.json("validate"), self._table("validate", "table")
        assert table is not None
        path = self.root / "validate" / "failures.parquet"
        return Validated(
            str(self.settings.validate.input),
            table,
            state["roles"],
            state["classes"],
            self._vector("validate", "labels"),
            to_frame(read_parquet(path)) if path.exists() else failing.collect([]),
            tuple(state["notes"]),
            reading=Reading.from_json(state["reading"]),
            time=state["time"],
        )

    @cached_property
    def split(self) -> Split:
        state, held_out = self.json("split"), self._vector("split", "held_out")
        return Split(
            held_out,
            self._table("split", "test"),
            tuple(state["test_counts"]),
            state["on_both_sides"],
            state["shared_groups"],
        )

    @cached_property
    def training(self) -> Training:
        transform = Transform.from_json(self.json("normalize", "transform.json"))
        return Training(self.data, self.split, transform, training_rows(self.data, self.split, transform))

    def deletions(self, stage: str) -> Deletions:
        notes = tuple(self.json(stage)["notes"])
        return Deletions(self._vector(stage, "thinned"), self._vector(stage, "overlap"), notes)

    @cached_property
    def balanced(self) -> Balanced:
        deletions, parents = self.deletions("oversample"), self._vector("oversample", "parents")
        return Balanced(
            self.training,
            deletions,
            self._table("oversample", "synthetic") or Table.of(self.data.table.first.iloc[:0]),
            self._vector("oversample", "labels"),
            lambda: parents,
            deletions.notes,
            self.json("oversample")["choice"],
        )

    def has_settings(self, recorded: dict[str, Any]) -> bool:
        """Whether params.yaml still has the values that an earlier stage recorded."""
        now = json.loads(as_json(asdict(self.settings)))
        return all(
            value.items() <= now[name].items() if isinstance(value, dict) else value == now[name]
            for name, value in recorded.items()
        )

    def fingerprint(self) -> str:
        """Names the balanced table. The input is in it by the hash in their provenance."""
        return digest(
            self.root / "validate" / STATE, *(self.root / s for s in ("split", "normalize", "oversample"))
        )
