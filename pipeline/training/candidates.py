"""What `compare` and `method: auto` try."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, get_args

from ..errors import SettingsError, suggestion
from ..ignored import effective, ignored
from ..settings import SECTION_OF, Method, Settings, setting_named

Kind = Literal["sampled", "plain", "weighted", "tuned"]

NO_BALANCING = {"method": "none", "counts": None, "overlap": "off", "undersample": None}
# svm-smote is left out because it fits a model of its own, at a cost that grows with the square of the rows.
USUAL = [method for method in get_args(Method) if method not in ("auto", "none", "svm-smote")]
VARIABLE = [name for name, section in SECTION_OF.items() if section in ("clean", "oversample")]


@dataclass(frozen=True)
class Candidate:
    name: str
    changes: Mapping[str, Any]  # to the settings
    kind: Kind = "sampled"


BASELINES = (
    Candidate("no balancing", NO_BALANCING, "plain"),
    Candidate("class weights", NO_BALANCING, "weighted"),
    Candidate("tuned threshold", NO_BALANCING | {"threshold": "tuned"}, "tuned"),
)


def of_grid(grid: Mapping[str, Sequence[Any]], settings: Settings) -> list[Candidate]:
    """Every combination of the grid's values, each validated. Keys may carry their section."""
    values = {setting_named(key): options for key, options in grid.items()}
    for name, options in values.items():
        if name not in VARIABLE:
            raise SettingsError(
                f"compare.grid varies settings of clean and oversample, not {name!r}. "
                f"{suggestion(name, VARIABLE)}"
            )
        if not options:
            raise SettingsError(f"compare.grid has no values for {name!r}. List some, or remove it.")
    return named((dict(zip(values, one, strict=True)) for one in product(*values.values())), settings)


def named(changes: Iterable[Mapping[str, Any]], settings: Settings) -> list[Candidate]:
    """Candidates named by their method and other changes. Those that would run alike count once."""
    found: dict[str, Candidate] = {}
    for change in changes:
        changed = settings.changed(**change)
        given = {
            name: getattr(getattr(changed, SECTION_OF[name]), name)
            for name in change
            if name not in ignored(changed)
        }
        words = [f"{name}={value}" for name, value in given.items() if name != "method"]
        name = " ".join([changed.oversample.method, *words])
        found.setdefault(
            repr(effective(changed)), Candidate(name, {"method": changed.oversample.method} | given)
        )
    return list(found.values())


def to_compare(settings: Settings) -> list[Candidate]:
    return [*BASELINES, *of_grid(settings.compare.grid or {"method": tuple(USUAL)}, settings)]
