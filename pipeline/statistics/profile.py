"""The profile: all that is kept of a table so that later tables can be compared with it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from .clocks import Clock, Timing
from .column_profile import ColumnProfile
from .history import Correlation, History
from .rules.kinds import Rule
from .rules.storage import rule_to_json, rules_from_json

COUNTS = ("role", "missing", "values", "counts")
MOST_CLASSES = 10  # the commonest classes, in which each feature's distribution is kept


@dataclass(frozen=True)
class Grouping:
    """The columns that name someone with several rows, such as a patient.

    The first has the largest groups, and `size` is the mean size of a row's group in it. Those among `names`
    are mere names. The others are quantities that stand in for one, and can be compared.
    """

    columns: list[Any] = field(default_factory=list)
    names: list[Any] = field(default_factory=list)
    size: float = 1.0


@dataclass(frozen=True)
class Profile:
    """A table's columns, rules and past. Profiles from version 0.3.0 have only the first two.

    Attributes
    ----------
    rules
        They number their columns as the table's `Transform.measured` does.
    histories
        What each column did within the table.
    classes
        The positions, among the target's values, of the classes in `by_class`.
    by_class
        For each feature, the counts of its `Buckets` in a sample of each of the `classes`.
    """

    rows: int
    columns: dict[Any, ColumnProfile]
    rules: list[Rule] = field(default_factory=list)
    timing: Timing = field(default_factory=Timing)
    grouping: Grouping = field(default_factory=Grouping)
    histories: Mapping[Any, History] = field(default_factory=dict)
    classes: list[int] = field(default_factory=list)
    by_class: dict[Any, list[list[int]]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """The profile as profile.json stores it. Names are never keys, as JSON would turn them into text."""
        columns = []
        for name, column in self.columns.items():
            stored = {"name": name} | {key: getattr(column, key) for key in COUNTS}
            if name in self.histories:
                stored["history"] = asdict(self.histories[name])
            if name in self.timing.clocks:
                stored["clock"] = asdict(self.timing.clocks[name])
            if name in self.by_class:
                stored["by_class"] = self.by_class[name]
            columns.append(stored)
        return {
            "rows": self.rows,
            "columns": columns,
            "rules": list(map(rule_to_json, self.rules)),
            "timing": {key: value for key, value in vars(self.timing).items() if key != "clocks"},
            "grouping": asdict(self.grouping),
            "classes": self.classes,
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Profile":
        """The inverse of `to_json`."""
        items = {item["name"]: item for item in stored["columns"]}
        clocks = {name: Clock(**item["clock"]) for name, item in items.items() if "clock" in item}
        return Profile(
            stored["rows"],
            columns={
                name: ColumnProfile(
                    **{key: item[key] for key in COUNTS}, counts_common_values="history" in item
                )
                for name, item in items.items()
            },
            rules=rules_from_json(stored["rules"]),
            timing=Timing(**stored.get("timing", {}), clocks=clocks),
            grouping=Grouping(**stored.get("grouping", {})),
            histories={name: _history(item["history"]) for name, item in items.items() if "history" in item},
            classes=stored.get("classes", []),
            by_class={name: item["by_class"] for name, item in items.items() if "by_class" in item},
        )


def _history(stored: Mapping[str, Any]) -> History:
    correlations = {key: Correlation(**stored[key]) for key in ("values", "missing")}
    return History(**{**stored, **correlations})
