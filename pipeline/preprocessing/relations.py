"""Find the rows that are related, and so must stay on one side of a split."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Positions, mask_of, rows_by_class
from .._utils.random import keyed_generator
from ..blocks.frames import collect, read_column
from ..errors import listing
from ..io.kinds import INFERENCE_ROWS, TEXT
from ..io.names import fold_name
from ..validation.entities import PLACEHOLDER_SHARE, entity_codes, find_entities
from ..validation.identity import MISSING, cell_hashes, row_hashes
from ..validation.roles import NUMBERS
from ..validation.times import Timeline, read_timeline
from ..validation.validated import Validated
from .precision import precision_of
from .splitting import Splitter

SAMPLE = 4000  # different rows, from which the chance of a repeat is estimated
MANY_IDS = 100  # an ID column with this many values links the rows that share one, even into few units
FEWEST_UNITS = 20  # that a guessed entity, or an ID with few values, must leave for a split to choose from


class Relations:
    """The groups, entities, duplicates and time order of a table's rows. Each is computed on first use.

    `groups` links rows in addition to the table's own columns.
    """

    def __init__(self, data: Validated, groups: Positions | None = None) -> None:
        self.data = data
        self._given = groups

    def splitter(self) -> Splitter:
        """A splitter that respects the time order if there is one, and otherwise the `units`."""
        if self.timeline is None:
            return Splitter(self.data.labels, self.units)
        gap = self.timeline.length(self.data.gap, "gap") if self.data.gap else 0.0
        return Splitter(self.data.labels, times=self.timeline.values, gap=gap)

    def keys(self, seed: int, row_key: Sequence[Any] = ()) -> Positions:
        """A random number for each row that depends only on its own values.

        Those are its values in the `row_key`, or else in the `key_columns`. Rows that agree in them are told
        apart by their order.
        """
        names = list(row_key) or self.key_columns
        if len(names) == 1:
            cells = cell_hashes(read_column(self.data.table, names[0]))
            identity = cells.view(np.int64)
            if (cells == MISSING).any():
                identity = np.where(cells == MISSING, self.fingerprints, identity)
        elif names == self.compared:
            identity = self.fingerprints
        else:
            identity = row_hashes(self.data.table, names)
        repeats = pd.Series(identity).groupby(identity).cumcount().to_numpy() if _has_repeats(identity) else 0
        offset = keyed_generator(seed, "split").integers(2**62)
        seeded = pd.util.hash_array(identity + offset).view(np.int64)
        return pd.util.hash_array(seeded + repeats).view(np.int64)

    @property
    def key_columns(self) -> list[Any]:
        """The one column that identifies a row or its owner, whatever the columns' order; or the features."""
        ids = sorted(self.data.named("id"), key=fold_name)
        return [*self.data.named("group"), *self.entities, *ids][:1] or self.compared

    @property
    def compared(self) -> list[Any]:
        """The columns in which duplicates agree: the features, or the other columns if there are none."""
        return self.data.named(*NUMBERS, "categorical") or self.data.named("carried", "id")

    @cached_property
    def fingerprints(self) -> Positions:
        """A hash of each row, which duplicates share."""
        return row_hashes(self.data.table, self.compared)

    @cached_property
    def timeline(self) -> Timeline | None:
        """Each row's time, or None if no column orders the rows."""
        data = self.data
        if data.time is None:
            return None
        return read_timeline(read_column(data.table, data.time), data.labels >= 0, data.name)

    @cached_property
    def groups(self) -> Positions | None:
        """A number for each row's value in the group column, or None if there is no such column."""
        names = self.data.named("group")
        return self.numbered(names[0]) if names else None

    @cached_property
    def entities(self) -> list[Any]:
        """The columns that name someone with several rows, besides the group. They keep their roles.

        Unless the settings name them, they are found from the first rows.
        """
        data = self.data
        if data.entities is not None or data.is_sparse:
            return list(data.entities or ())
        valid = data.labels >= 0
        head = valid & (np.cumsum(valid, dtype=np.int32) <= INFERENCE_ROWS)
        for rows in rows_by_class(data.labels, len(data.classes)):  # as a table may be sorted by class
            head[rows[: INFERENCE_ROWS // (5 * len(data.classes))]] = True
        names = [name for name in data.named(*NUMBERS, "categorical", "carried") if name != data.time]
        accepted = []
        units = _joined(self._known_links)
        for name in find_entities(collect(data.table, head, names), data.roles, data.labels[head]):
            wider = _joined([units, self.numbered_entity(name)])
            if wider is not None and _links_more(units, wider) and _can_be_split(wider, data.labels):
                accepted.append(name)
                units = wider
        return accepted

    def settled(self) -> Validated:
        """The table with its entities fixed, so that its folds do not each look for their own."""
        return replace(self.data, entities=tuple(self.entities))

    @property
    def notes(self) -> list[str]:
        """A sentence on the entities that were found, if they decide the split."""
        if self.data.entities is not None or self.data.time is not None or not self.entities:
            return []
        return [
            f"Rows that share {listing(self.entities)} seem to be about one subject, so they stay on one "
            "side of every split and fold. If they are unrelated, set entity to []."
        ]

    @cached_property
    def entity_units(self) -> Positions | None:
        """A number for each row, shared by rows that a group, an entity or an ID links. None if none are."""
        return _joined([*self._known_links, *map(self.numbered_entity, self.entities)])

    @cached_property
    def units(self) -> Positions | None:
        """As `entity_units`, with duplicates linked too."""
        copies = _sparse_copies(self.data.table.first) if self.data.is_sparse else self._copies()
        return _joined([self.entity_units, copies])

    @cached_property
    def clusters(self) -> Positions | None:
        """The rows that an interval must resample together: the `units`, if there are enough of those.

        Under a split by time, customers and merchants may link nearly all rows. The finest link then stands.
        """
        links = [link for link in self._known_links if link is not None and _has_repeats(link)]
        if self.units is None or len(links) < 2 or _can_be_split(self.units, self.data.labels):
            return self.units
        return max(links, key=lambda link: len(np.unique(link)))

    def numbered(self, name: Any) -> Positions:
        """A number for each row's value in a column."""
        return number_values(read_column(self.data.table, name))

    def numbered_entity(self, name: Any) -> Positions:
        """As `numbered`, but the rows of a placeholder such as "guest" each stand alone."""
        return _each_alone(entity_codes(read_column(self.data.table, name)))

    @cached_property
    def _known_links(self) -> list[Positions | None]:
        """The links that need no evidence: those that were given, the group, and the IDs that repeat."""
        links = [self._given, self.data.links, self.groups]
        for name in sorted(self.data.named("id"), key=fold_name):
            ids = self.numbered(name)
            if not _has_repeats(ids):
                continue
            wider = _joined([*links, ids])
            if ids.max() >= MANY_IDS or (wider is not None and _can_be_split(wider, self.data.labels)):
                links.append(ids)
        return links

    def _copies(self) -> Positions | None:
        """A number that duplicates share.

        None if the table allows so few different rows that repeats are chance.
        """
        if not _has_repeats(self.fingerprints):
            return None
        copies = pd.factorize(self.fingerprints)[0].astype(np.int64)
        first = np.flatnonzero(np.diff(np.maximum.accumulate(copies), prepend=-1))
        rows = collect(
            self.data.table, mask_of(len(copies), first[:: -(-len(first) // SAMPLE)]), self.compared
        )
        numbers = set(self.data.named(*NUMBERS))
        chance = np.prod([_chance_of_a_tie(values, name in numbers) for name, values in rows.items()])
        return None if chance * len(copies) > 1 else copies


def _sparse_copies(matrix: Any) -> Positions | None:
    """A number that duplicate rows of a sparse matrix share.

    Rows of zeros alone do not count as duplicates.
    """
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    copies = number_values(pd.Series(np.where(projected == 0, np.nan, projected)))
    return copies if 2.0 ** min(matrix.shape[1], 64) > len(copies) > copies.max() + 1 else None


def _chance_of_a_tie(values: "pd.Series[Any]", number: bool) -> float:
    """Estimate the probability that two unrelated rows agree in a column."""
    counts = (values if number else values.astype(TEXT)).value_counts(dropna=False).to_numpy()
    observed = (counts * (counts - 1)).sum() / max(len(values) * (len(values) - 1), 1)
    least = 1 / len(counts)
    if number and len(counts) > 2:
        cells = values.dropna().to_numpy(np.float64)
        step = precision_of(cells - cells.min()).step
        least = step / (np.ptp(cells) + step) if step else 0
    return float(max(observed, least))


def number_values(values: "pd.Series[Any]") -> Positions:
    """Number the distinct values. Each missing value gets a number of its own."""
    return _each_alone(pd.factorize(values)[0].astype(np.int64))


def _each_alone(numbers: Positions) -> Positions:
    """Replace each -1 by a number of its own."""
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return numbers


def _joined(links: Sequence[Positions | None]) -> Positions | None:
    """One numbering that links all the rows that any of these does. None if no two rows are linked."""
    known = [link for link in links if link is not None and _has_repeats(link)]
    return _connected(known) if len(known) > 1 else next(iter(known), None)


def _links_more(units: Positions | None, wider: Positions) -> bool:
    return units is None or len(np.unique(wider)) < len(np.unique(units))


def _can_be_split(units: Positions, labels: Codes) -> bool:
    """Whether a split has units to choose from. Cards and shops together would link all rows into one."""
    sizes = np.bincount(units[labels >= 0])
    if np.count_nonzero(sizes) < FEWEST_UNITS or sizes.max() > PLACEHOLDER_SHARE * sizes.sum():
        return False
    classes = rows_by_class(labels, labels.max() + 1)
    return all(len(rows) < 2 or np.ptp(units[rows]) > 0 for rows in classes)


def _connected(links: list[Positions]) -> Positions:
    """Number the sets of rows that are linked, directly or not, by any of these numberings."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(links[0])
    firsts = np.concatenate([np.unique(link, return_index=True)[1][link] for link in links])
    graph = coo_array(
        (np.ones(len(firsts), bool), (np.tile(np.arange(size), len(links)), firsts)), (size, size)
    )
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _has_repeats(values: Positions) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())
