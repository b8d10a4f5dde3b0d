"""A table as consecutive blocks of rows. A table in memory has a single block."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._utils import progress

Block = TypeVar("Block")
Other = TypeVar("Other")
Item = TypeVar("Item")
Value = TypeVar("Value")
Columns = Sequence[Any] | None


class Engine(Protocol):
    """Runs `work` on each item, here or on a cluster, and yields the results in order."""

    def __call__(
        self, work: Callable[[Item], Value], items: Sequence[Item], description: str = ""
    ) -> Iterator[Value]: ...


def serial_engine(
    work: Callable[[Item], Value], items: Sequence[Item], description: str = ""
) -> Iterator[Value]:
    """The local engine, which takes one block after another. The work on a block may use threads."""
    return progress.track(map(work, items), len(items), description)


class Partition(NamedTuple):
    """The rows of one task. `read(columns)` yields their blocks, with at least those columns."""

    size: int
    read: Callable[[Columns], Iterable[Any]]


@dataclass(frozen=True)
class _InMemory:
    block: Any

    def __call__(self, columns: Columns) -> Iterable[Any]:
        return [self.block]


@dataclass(frozen=True)
class Table(Generic[Block]):
    """Blocks of any type that has a `shape`, with the engine that runs work on them."""

    parts: tuple[Partition, ...]
    engine: Engine = serial_engine

    @staticmethod
    def of(block: Other) -> "Table[Other]":
        """A table of one block in memory."""
        return Table((Partition(_size(block), _InMemory(block)),))

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    def __add__(self, other: "Table[Block]") -> "Table[Block]":
        return Table(self.parts + other.parts, self.engine)

    @property
    def in_memory(self) -> Block | None:
        """The whole table if it is one block in memory, and otherwise None."""
        read = self.parts[0].read if len(self.parts) == 1 else None
        return read.block if isinstance(read, _InMemory) else None

    @property
    def is_streamed(self) -> bool:
        """Whether Dask reads the table, block by block."""
        return self.engine is not serial_engine

    @cached_property
    def first(self) -> Block:
        """The first block, which shows the table's columns and types."""
        return next(self.blocks())

    def blocks(self) -> Iterator[Block]:
        """Read each block in this process."""
        for part in self.parts:
            yield from part.read(None)

    def view(self, change: Callable[[Block], Other]) -> "Table[Other]":
        """The same rows with `change` applied to each block: at once if in memory, else at every read."""
        if (block := self.in_memory) is not None:
            return Table.of(change(block))

        def read(part: Partition, columns: Columns) -> Iterable[Other]:
            return map(change, part.read(columns))

        return Table(tuple(Partition(part.size, partial(read, part)) for part in self.parts), self.engine)

    def map(
        self,
        work: Callable[..., Value],
        *vectors: NDArray[Any],
        columns: Columns = None,
        only: NDArray[np.bool_] | None = None,
        description: str = "",
    ) -> Iterator[Value]:
        """Yield `work(block, start, *slices)` for each block, in order.

        `start` is the position of the block's first row. `vectors` have a value for each row of the table,
        and `slices` are the block's parts of them. Partitions that have no row in the mask `only` are not
        read.
        """
        tasks = []
        start = 0
        for part in self.parts:
            span = slice(start, start + part.size)
            if only is None or only[span].any():
                tasks.append((part, start, [vector[span] for vector in vectors]))
            start = span.stop
        for results in self.engine(partial(_visit, work, columns), tasks, description):
            yield from results


def _size(block: Any) -> int:
    return int(block.shape[0])


def _visit(
    work: Callable[..., Value], columns: Columns, task: tuple[Partition, int, list[NDArray[Any]]]
) -> list[Value]:
    part, start, vectors = task
    results = []
    done = 0
    for block in part.read(columns):
        span = slice(done, done + _size(block))
        results.append(work(block, start + done, *(vector[span] for vector in vectors)))
        done = span.stop
    return results
