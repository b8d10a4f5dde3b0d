"""Guess once what a table's columns are, for params.yaml. Next month's rows then cannot change it."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...blocks.frames import read_column
from ...errors import DataError, SettingsError
from ...io import name_hints
from ...preprocessing.relations import Relations
from ...settings import Settings
from ...steps.split import split
from ...validation.entities import label_follows
from ...validation.roles import LISTED_ROLES, SINGLE_ROLES
from ...validation.times import dates_of, late_label_notes
from ...validation.validated import Validated

LAST_YEAR = 2100  # a later date, such as 9999-12-31, means that something has no end
FEWEST_TIMES = 6  # different ones, so that a split and five folds can each have their own


class Guesses(NamedTuple):
    """Settings with every guess written out, and sentences on those that a user must know of."""

    settings: Settings
    notes: list[str]


def settle_guesses(data: Validated, settings: Settings) -> Guesses:
    """Fill in the roles, the entities, the time column and the row key of a validated table."""
    relations = Relations(data)
    changes: dict[str, Any] = {role: _writable(data, data.named(role)) for role in LISTED_ROLES}
    for role in SINGLE_ROLES:
        changes[role] = next(iter(_writable(data, data.named(role))), None)
    changes["entity"] = _writable(data, relations.entities)
    notes = list(data.notes)
    if data.time is None:
        changes["time"], time_notes = _choose_time(relations, settings)
        notes += time_notes
    if data.time is None and changes["time"] is None:
        notes += relations.notes
        changes["row_key"] = settings.split.row_key or _writable(data, relations.key_columns)
    return Guesses(settings.changed(**changes), notes)


def _writable(data: Validated, names: list[Any]) -> list[Any]:
    """Leave out the empty columns, of which nothing is known yet, and names that DVC takes for variables."""
    empty = {name for name, found in data.ranges.items() if not found.low <= found.high}
    return [name for name in names if name not in empty and "${" not in str(name)]


def _choose_time(relations: Relations, settings: Settings) -> tuple[Any, list[str]]:
    """The column by which to split, or None, with notes that say why."""
    data = relations.data
    name = None if settings.split.test_table else _event_time(data)
    if name is None:
        return None, []
    timed = Relations(replace(relations.settled(), time=name))
    if obstacle := _obstacle(timed, settings):
        return None, [
            f"The test rows are random, and not the latest by {name!r}, as {obstacle}. For a split by time, "
            "set split.time."
        ]
    assert timed.timeline is not None
    note = (
        f"{name!r} is taken for the time of each row, so the test rows are the latest, and folds go forward "
        "in time. For a random split, set split.time to null."
    )
    return name, [note, *late_label_notes(timed.timeline, data.labels, data.classes)]


def _event_time(data: Validated) -> Any:
    """The column of dates that most likely says when each row happened, or None."""
    merits = {}
    for name in _writable(data, data.named("carried")):
        words = name_hints.words_of(name)
        if name_hints.says_other_time(words):
            continue
        dates = dates_of(read_column(data.table, name, data.labels >= 0))
        if dates is None or dates.hasnans or dates.nunique() < FEWEST_TIMES or dates.max().year > LAST_YEAR:
            continue
        in_order = dates.is_monotonic_increasing or dates.is_monotonic_decreasing
        # A customer's date of joining repeats, and lies before that of the event.
        merits[name] = (in_order, dates.nunique(), dates.median())
    return max(merits, key=merits.__getitem__, default=None)


def _obstacle(timed: Relations, settings: Settings) -> str | None:
    """Why a split by time would do harm, if it would."""
    data = timed.data
    if settings.validate.group is not None or settings.validate.entity:
        return "the rows that you named as related would not stay together"
    for name in [*data.named("group"), *timed.entities]:
        if label_follows(read_column(data.table, name), data.labels):
            return f"the rows of each {name!r} mostly have one label, and must stay together"
    try:
        made = split(data, settings, None)
    except (DataError, SettingsError):
        return "a class would have no training rows"
    if made.test_counts and not all(made.test_counts):
        return "a class would have no test rows"
    return None
