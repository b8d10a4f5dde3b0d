"""The candidates that `compare` and `method: auto` try."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, get_args

from ..errors import SettingsError, suggestion
from ..sampling.ignored_settings import effective_settings, ignored_settings
from ..settings import NO_BALANCING, SECTION_OF, Method, Settings, setting_named

CandidateKind = Literal["sampled", "plain", "weighted", "tuned"]

# svm-smote is left out because it fits a model of its own, at a cost that grows with the square of the rows.
DEFAULT_METHODS = [method for method in get_args(Method) if method not in ("auto", "none", "svm-smote")]
VARIABLE = [name for name, section in SECTION_OF.items() if section in ("clean", "oversample")]


@dataclass(frozen=True)
class Candidate:
    """A named change to the settings."""

    name: str
    changes: Mapping[str, Any]  # to the settings
    kind: CandidateKind = "sampled"


BASELINES = (
    Candidate("no balancing", NO_BALANCING, "plain"),
    Candidate("class weights", NO_BALANCING, "weighted"),
    Candidate("tuned threshold", NO_BALANCING | {"threshold": "tuned"}, "tuned"),
)


def grid_candidates(grid: Mapping[str, Sequence[Any]], settings: Settings) -> list[Candidate]:
    """A candidate for every combination of the grid's values. Its keys may name their section."""
    values = {setting_named(key): options for key, options in grid.items()}
    for name, options in values.items():
        if name not in VARIABLE:
            raise SettingsError(
                f"compare.grid varies settings of clean and oversample, not {name!r}. "
                f"{suggestion(name, VARIABLE)}"
            )
        if not options:
            raise SettingsError(f"compare.grid has no values for {name!r}. List some, or remove it.")
    return name_candidates(
        (dict(zip(values, one, strict=True)) for one in product(*values.values())), settings
    )


def name_candidates(changes: Iterable[Mapping[str, Any]], settings: Settings) -> list[Candidate]:
    """Name each change by its method and other settings. Changes that would run alike are kept once."""
    found: dict[str, Candidate] = {}
    for change in changes:
        changed = settings.changed(**change)
        given = {name: changed.flat()[name] for name in change if name not in ignored_settings(changed)}
        words = [f"{name}={value}" for name, value in given.items() if name != "method"]
        name = " ".join([changed.oversample.method, *words])
        found.setdefault(
            repr(effective_settings(changed)), Candidate(name, {"method": changed.oversample.method} | given)
        )
    return list(found.values())


def all_candidates(settings: Settings) -> list[Candidate]:
    """The baselines, followed by the candidates of the grid, or by the usual methods."""
    return [
        *BASELINES,
        *grid_candidates(settings.compare.grid or {"method": tuple(DEFAULT_METHODS)}, settings),
    ]
