"""A table as consecutive blocks of rows. One block in memory is the simple case."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import progress

Block = TypeVar("Block")
Other = TypeVar("Other")
Item = TypeVar("Item")
Value = TypeVar("Value")
Columns = Sequence[Any] | None


class Engine(Protocol):
    """Runs `work` on each item, somewhere, and yields the results in order."""

    def __call__(
        self, work: Callable[[Item], Value], items: Sequence[Item], doing: str = ""
    ) -> Iterator[Value]: ...


def in_turn(work: Callable[[Item], Value], items: Sequence[Item], doing: str = "") -> Iterator[Value]:
    """The local engine. The work on each block brings its own threads."""
    return progress.track(map(work, items), len(items), doing)


class Part(NamedTuple):
    """One task's worth of rows. `read` yields its blocks, with at least the columns asked for."""

    size: int
    read: Callable[[Columns], Iterable[Any]]


@dataclass(frozen=True)
class _Held:
    block: Any

    def __call__(self, columns: Columns) -> Iterable[Any]:
        return [self.block]


@dataclass(frozen=True)
class Table(Generic[Block]):
    """Blocks, each with a `shape`, and the engine that visits them."""

    parts: tuple[Part, ...]
    engine: Engine = in_turn

    @staticmethod
    def of(block: Other) -> "Table[Other]":
        return Table((Part(_size(block), _Held(block)),))

    def __len__(self) -> int:
        return sum(part.size for part in self.parts)

    def __add__(self, other: "Table[Block]") -> "Table[Block]":
        return Table(self.parts + other.parts, self.engine)

    @property
    def held(self) -> Block | None:
        """The whole table, if it is one block in memory."""
        read = self.parts[0].read if len(self.parts) == 1 else None
        return read.block if isinstance(read, _Held) else None

    @property
    def streams(self) -> bool:
        return self.engine is not in_turn

    @cached_property
    def first(self) -> Block:
        """The first block, which shows the table's columns and types."""
        return next(self.blocks())

    def blocks(self) -> Iterator[Block]:
        """Each block, read by this process."""
        for part in self.parts:
            yield from part.read(None)

    def view(self, change: Callable[[Block], Other]) -> "Table[Other]":
        """The same rows after `change`, which is applied at once in memory and else at each read."""
        if (block := self.held) is not None:
            return Table.of(change(block))
        return Table(tuple(Part(p.size, partial(_changed, p.read, change)) for p in self.parts), self.engine)

    def map(
        self,
        work: Callable[..., Value],
        *vectors: NDArray[Any],
        columns: Columns = None,
        only: NDArray[np.bool_] | None = None,
        doing: str = "",
    ) -> Iterator[Value]:
        """Yield `work(block, start, *slices)` for each block, in order.

        `start` is the block's first row, and `slices` its share of `vectors`, which have a value per row.
        Parts without a row in `only` are not read.
        """
        tasks, start = [], 0
        for part in self.parts:
            span = slice(start, start + part.size)
            if only is None or only[span].any():
                tasks.append((part, start, [vector[span] for vector in vectors]))
            start = span.stop
        for results in self.engine(partial(_visit, work, columns), tasks, doing):
            yield from results


def _size(block: Any) -> int:
    return int(block.shape[0])


def _changed(
    read: Callable[[Columns], Iterable[Block]], change: Callable[[Block], Other], columns: Columns
) -> Iterable[Other]:
    return map(change, read(columns))


def _visit(
    work: Callable[..., Value], columns: Columns, task: tuple[Part, int, list[NDArray[Any]]]
) -> list[Value]:
    part, start, vectors = task
    results, done = [], 0
    for block in part.read(columns):
        span = slice(done, done + _size(block))
        results.append(work(block, start + done, *(vector[span] for vector in vectors)))
        done = span.stop
    return results
