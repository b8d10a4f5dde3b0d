"""Remember a table's rows in a few bytes each, to tell which rows of a later table are new.

A row has three hashes of 32 bits. Its features are dealt into two halves, `left` and `right`. Its `owner` is
its ID, or else its group and dates. A row whose values were revised still has one of the three.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Mask, Positions
from ..blocks.frames import Frames, concat_frames
from ..preprocessing.transform import Transform
from ..validation.identity import Hashes, frame_hashes
from ..validation.roles import NUMBERS

HALVES = ("left", "right")
NO_LABEL = 0  # the hash of an empty cell

TELLING = 0.01  # a hash identifies a row if it confuses at most this share of the rows
DISTINCT = 0.1  # if unrelated rows match more often than this, a match says too little
MOSTLY_DISTINCT = 0.5  # if more rows than this have a copy, only their positions tell which are new
MIN_SHARE_RECOGNISED = 0.9  # of the recorded rows; a table that has this many does not have them by chance
LEAST_OVERLAP = 0.05  # of the smaller table; fewer shared rows are strays, and the tables are separate
BEYOND_CHANCE = 3  # times as many matches as chance would make are taken for real
RUN = 32  # rows in a row, which even rows that are much alike do not repeat by chance
PROBES = 8  # such runs of the record are looked for


class Overlap(NamedTuple):
    """Which rows of a table a record has."""

    source: Positions  # each row's position in the record, or -1 if the row is new
    changed: Mask  # the recorded rows whose values or label differ now
    removed: int  # recorded rows that the table lacks; 0 if it has none of them, and so is a separate batch


@dataclass(frozen=True)
class RowRecord:
    """Hashes of a table's rows.

    Attributes
    ----------
    columns
        The columns behind each hash: `left`, `right`, `owner` and `label`.
    rows
        The hashes of each row. A release adds its `part`: train, validation, test or unused.
    identity
        The hashes that together stand for a row. They include the owner only if the features repeat.
    chance
        How often an unrelated row has the identity of a recorded one.
    share
        The share of the rows that `thinned` has kept.
    """

    columns: dict[str, list[Any]]
    rows: pd.DataFrame
    identity: list[str]
    chance: float
    share: float = 1.0

    @staticmethod
    def of(table: Frames, transform: Transform) -> "RowRecord":
        """Record the rows of a table that has the transform's columns."""
        return RowRecord.from_hashes(hash_rows(table, hashed_columns(transform)), transform)

    @staticmethod
    def from_hashes(rows: pd.DataFrame, transform: Transform) -> "RowRecord":
        """Make a record of the `rows` of another one, such as a release stores."""
        columns = {key: names for key, names in hashed_columns(transform).items() if key in rows}
        identity = [key for key in HALVES if key in rows]
        chance = _chance_of_a_match(_joined(rows, identity))
        if chance > TELLING and "owner" in rows:
            identity.append("owner")
            chance = _chance_of_a_match(_joined(rows, identity))
        return RowRecord(columns, rows, identity, chance)

    def only(self, *parts: str) -> "RowRecord":
        """The record of the rows in these parts of a release."""
        return replace(self, rows=self.rows[self.rows["part"].isin(parts)])

    def thinned(self, most: int) -> "RowRecord":
        """A random sample of at most so many rows, from which `count_in` can still estimate."""
        if len(self.rows) <= most:
            return self
        kept = np.sort(np.random.default_rng(0).choice(len(self.rows), most, replace=False))
        return replace(self, rows=self.rows.iloc[kept], share=self.share * most / len(self.rows))

    def contains(self, table: Frames) -> Mask | None:
        """Which rows of a table are recorded. None if it lacks a column, or rows are too alike to tell."""
        found = hash_rows(table, {key: self.columns[key] for key in self.identity})
        if self.chance > DISTINCT or any(key not in found for key in self.identity):
            return None
        return pd.Index(_joined(found, self.identity)).isin(_joined(self.rows, self.identity))

    def count_in(self, table: Frames) -> int | None:
        """Estimate how many rows of a table were recorded: 0 if chance explains them, None if unknown."""
        contained = self.contains(table)
        if contained is None:
            return None
        count = min(round(contained.sum() / self.share), len(table))
        return count if _beyond_chance(count, len(table), self.chance) else 0

    def overlap(self, table: Frames) -> Overlap | None:
        """Pair a table's rows with the recorded ones. None if the rows are too alike to tell."""
        return self.overlap_of_hashes(hash_rows(table, self.columns))

    def overlap_of_hashes(self, found: pd.DataFrame) -> Overlap | None:
        """`overlap` for the `rows` of another record that has the same `columns`."""
        found = found[[key for key in self.columns if key in found]]
        separate = Overlap(np.full(len(found), -1), np.zeros(len(found), bool), removed=0)
        least = LEAST_OVERLAP * min(len(found), len(self.rows))
        halves = [key for key in HALVES if key in found]
        if (
            halves
            and sum(_is_among(found[key].to_numpy(), self.rows[key].to_numpy()).sum() for key in halves)
            < least
        ):
            return separate

        if "label" in found and not found["label"].any():
            found = found.drop(columns="label")
        identity = [key for key in self.identity if key in found]
        exact = [*identity, "label"] if "label" in found else identity
        chance = self.chance if identity == self.identity else self._chance(identity)

        recorded = _joined(self.rows, exact)
        hashes = _joined(found, exact)
        source = _pair(recorded, hashes, np.full(len(found), -1))
        copies = self._share_of_copies(identity)
        if chance > DISTINCT or copies > MOSTLY_DISTINCT:
            return _overlap_of_alike_rows(recorded, hashes, source, copies)

        changed = np.zeros(len(found), bool)
        unchanged = source >= 0
        source = self._pair_revised(found, identity, source)
        known = source >= 0
        count = int(known.sum())
        if count < MIN_SHARE_RECOGNISED * len(self.rows) and (
            count < least or not _beyond_chance(count, len(found), copies)
        ):
            return separate

        revised = np.flatnonzero(known & ~unchanged)
        before = self.rows.iloc[source[revised]]
        same_values = _joined(before, identity) == _joined(found.iloc[revised], identity)
        was_unlabelled = before["label"].to_numpy() == NO_LABEL if "label" in before else False
        changed[revised] = ~(same_values & was_unlabelled)
        return Overlap(source, changed, removed=len(self.rows) - count)

    def _chance(self, keys: Sequence[str]) -> float:
        return _chance_of_a_match(_joined(self.rows, keys))

    def _share_of_copies(self, keys: Sequence[str]) -> float:
        """The share of the rows that another row equals in these hashes."""
        ordered = np.sort(_joined(self.rows, keys))
        repeats = ordered[1:] == ordered[:-1]
        return float((np.append(repeats, False) | np.append(False, repeats)).mean())

    def _pair_revised(self, found: pd.DataFrame, identity: Sequence[str], source: Positions) -> Positions:
        """Pair the remaining rows by all their values without the label, or by one hash that tells."""
        if (source >= 0).sum() == min(len(found), len(self.rows)):
            return source
        whole = _joined(self.rows, identity)
        source = _pair(whole, _joined(found, identity), source)
        for key in [key for key in HALVES if key in found]:
            if self._has_lasting_owners(found, source):
                break
            recorded = _joined(self.rows, [key])
            paired = _pair(recorded, _joined(found, [key]), source)
            before = int((source >= 0).sum())
            gained = (paired >= 0).sum() - before
            candidates = (len(recorded) - before) * (len(found) - before)
            if gained and gained > BEYOND_CHANCE * candidates * (
                _chance_of_a_tie(recorded) - _chance_of_a_tie(whole)
            ):
                source = paired
        if self._has_lasting_owners(found, source):
            source = _pair(_joined(self.rows, ["owner"]), _joined(found, ["owner"]), source)
        return source

    def _has_lasting_owners(self, found: pd.DataFrame, source: Positions) -> bool:
        """Whether each row has an owner of its own, and keeps it. IDs may start again in each export."""
        if "owner" not in found:
            return False
        known = source >= 0
        kept = (self.rows["owner"].to_numpy()[source[known]] == found["owner"].to_numpy()[known]).sum()
        is_vouched_for = kept > max(
            MIN_SHARE_RECOGNISED * known.sum(), LEAST_OVERLAP * min(len(found), len(self.rows))
        )
        return bool(is_vouched_for) and self._share_of_copies(["owner"]) <= TELLING

    def to_json(self) -> dict[str, Any]:
        """What `contains` and `count_in` need, as plain data."""
        return {
            "columns": {key: self.columns[key] for key in self.identity},
            "rows": {key: self.rows[key].tolist() for key in self.identity},
            "chance": self.chance,
            "share": self.share,
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "RowRecord":
        """The inverse of `to_json`."""
        rows = pd.DataFrame(stored["rows"], dtype=np.uint32)
        return RowRecord(stored["columns"], rows, list(stored["rows"]), stored["chance"], stored["share"])


def hashed_columns(transform: Transform) -> dict[str, list[Any]]:
    """The columns behind each hash. Stored releases depend on this choice."""
    features = [*transform.named(*NUMBERS), *transform.named("categorical")]
    columns = {
        "left": features[0::2],
        "right": features[1::2],
        "owner": transform.named("id") or transform.named("group", "carried"),
        "label": transform.named("target"),
    }
    return {key: names for key, names in columns.items() if names}


def hash_rows(table: Frames, columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Compute those of the hashes whose columns the table has."""
    present = set(table.first.columns)
    possible = {key: names for key, names in columns.items() if present.issuperset(names)}
    return concat_frames(table.map(partial(_hash_block, possible), description="Recognising rows"))


def _hash_block(columns: Mapping[str, list[Any]], frame: pd.DataFrame, start: int) -> pd.DataFrame:
    def of_span(span: slice) -> pd.DataFrame:
        rows = frame.iloc[span]
        hashes = {key: (frame_hashes(rows, names) >> 32).astype(np.uint32) for key, names in columns.items()}
        return pd.DataFrame(hashes, index=pd.RangeIndex(len(rows)))

    cached_rows = 2**16  # whose hashes stay in the processor's cache
    return concat_frames(threads.each(of_span, threads.spans(len(frame), cached_rows) or [slice(0, 0)]))


def _overlap_of_alike_rows(
    recorded: Hashes, found: Hashes, source: Positions, copies: float
) -> Overlap | None:
    """Pair rows that may be equal by chance. `source` pairs them by their hashes."""
    unchanged = np.zeros(len(found), bool)
    shift = _shift_between(recorded, found)
    if shift is not None:
        positions = np.arange(len(found)) + shift
        known = (positions >= 0) & (positions < len(recorded))
        changed = known & (recorded.take(positions, mode="clip") != found)
        return Overlap(np.where(known, positions, -1), changed, len(recorded) - int(known.sum()))
    paired = (source >= 0).sum()
    if paired == len(recorded) and (copies <= MOSTLY_DISTINCT or len(found) == len(recorded)):
        return Overlap(source, unchanged, removed=0)
    return (
        None
        if paired >= MIN_SHARE_RECOGNISED * len(recorded)
        else Overlap(np.full(len(found), -1), unchanged, removed=0)
    )


def _shift_between(recorded: Hashes, found: Hashes) -> int | None:
    """What to add to a row's position to get that in the record, if the table kept the record's order."""
    shifts = {0, len(recorded) - len(found)}
    for start in np.linspace(0, len(recorded) - RUN, PROBES).astype(int) if len(recorded) > RUN else ():
        places = np.flatnonzero(found[: len(found) - RUN + 1] == recorded[start])
        for step in range(1, RUN):
            places = places[found.take(places + step, mode="clip") == recorded[start + step]]
        shifts.update((start - places[:1]).tolist())

    def agreement(shift: int) -> float:
        """How many of the shared rows are equal, if they are nearly all, and far more than by chance."""
        old = recorded[max(shift, 0) :]
        new = found[max(-shift, 0) :]
        size = min(len(old), len(new))
        equal = int(np.count_nonzero(old[:size] == new[:size]))
        by_chance = np.count_nonzero(old[:size] == np.roll(new[:size], 1))
        return (
            equal
            if size >= len(recorded) / 4 and size - equal <= (1 - MIN_SHARE_RECOGNISED) * (size - by_chance)
            else 0
        )

    best = max(sorted(shifts), key=agreement)
    return best if agreement(best) else None


def _joined(rows: pd.DataFrame, keys: Sequence[str]) -> Hashes:
    """One number for each row's hashes."""
    joined = np.zeros(len(rows), np.uint64)
    for key in keys:
        joined *= np.uint64(0x9E3779B97F4A7C15)  # odd, so that no bit is lost
        joined += rows[key].to_numpy()
    return joined


def _chance_of_a_match(hashes: Hashes) -> float:
    """The share of the later half's rows that the earlier half has too, doubled for a whole table.

    Copies of one record mostly lie side by side, and so do not count.
    """
    half = len(hashes) // 2
    return min(2 * float(_is_among(hashes[half:], hashes[:half]).mean()), 1.0) if half else 0.0


def _chance_of_a_tie(hashes: Hashes) -> float:
    """How often two rows have the same hash."""
    counts = np.unique(hashes, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / max(len(hashes) * (len(hashes) - 1), 1))


def _is_among(hashes: NDArray[Any], others: NDArray[Any]) -> Mask:
    """Which of the hashes, in sorted order, are among the others. Sorting is faster than a hash table."""
    hashes = np.sort(hashes)
    others = np.sort(others)
    return np.asarray(others[np.minimum(others.searchsorted(hashes), len(others) - 1)] == hashes)


def _beyond_chance(matches: int, rows: int, chance: float) -> bool:
    return matches > BEYOND_CHANCE * chance * rows


def _pair(recorded: Hashes, found: Hashes, source: Positions) -> Positions:
    """Add to the pairs in `source` the unpaired rows with equal hashes. Copies are paired in their order."""
    if source.max(initial=-1) < 0 and np.array_equal(found[: len(recorded)], recorded):  # as after appending
        return np.append(np.arange(len(recorded)), source[len(recorded) :])
    taken = np.zeros(len(recorded), bool)
    taken[source[source >= 0]] = True
    left_over = np.flatnonzero(~taken)
    unpaired = np.flatnonzero(source < 0)
    if not len(left_over) or not _is_among(found[unpaired], recorded[left_over]).any():
        return source
    matches = pd.Index(_numbered_copies(recorded[left_over])).get_indexer(
        pd.Index(_numbered_copies(found[unpaired]))
    )
    paired = source.copy()
    paired[unpaired[matches >= 0]] = left_over[matches[matches >= 0]]
    return paired


def _numbered_copies(hashes: Hashes) -> Hashes:
    """Make the hashes unique, by mixing in how many equal ones come before."""
    ordered = np.sort(hashes)
    if not (ordered[1:] == ordered[:-1]).any():
        return hashes
    earlier = pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy(np.uint64)
    return np.asarray(hashes + pd.util.hash_array(earlier))  # which leaves the first copy as it is
