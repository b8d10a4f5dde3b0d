"""The candidates that `compare` and `method: auto` try."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, get_args

from .._utils.arrays import Positions
from ..errors import SettingsError, listing, suggestion
from ..sampling.ignored_settings import effective_settings, ignored_settings
from ..settings import NO_BALANCING, SECTION_OF, Settings, setting_named
from ..settings.values import Method

CandidateKind = Literal["sampled", "plain", "weighted", "tuned"]

# svm-smote is left out because it fits a model of its own, at a cost that grows with the square of the rows.
ALL_METHODS = [method for method in get_args(Method) if method not in ("auto", "none", "svm-smote")]
SHARES = (0.25, 0.5, 1.0)  # of the largest class, that the usual candidates bring the smallest to
VARIABLE = [name for name, section in SECTION_OF.items() if section in ("clean", "oversample")]


@dataclass(frozen=True)
class Candidate:
    """A named change to the settings, or a sampler of the user's."""

    name: str
    changes: Mapping[str, Any]  # to the settings
    kind: CandidateKind = "sampled"
    sampler: Any = None  # anything with fit_resample, which then takes the place of the settings


BASELINES = (
    Candidate("no balancing", NO_BALANCING, "plain"),
    Candidate("class weights", NO_BALANCING, "weighted"),
    Candidate("tuned threshold", NO_BALANCING, "tuned"),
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


def all_candidates(
    settings: Settings, counts: Positions, samplers: Mapping[str, Any] = {}
) -> list[Candidate]:
    """The baselines, then the grid's candidates or else the usual ones, then the user's samplers."""
    if settings.compare.grid:
        ours = [*BASELINES, *grid_candidates(settings.compare.grid, settings)]
    else:
        ours = [*BASELINES, *_usual_candidates(settings, counts)]
    if taken := [one.name for one in ours if one.name in samplers]:
        raise SettingsError(f"samplers has {listing(taken)}, as other candidates are named. Use other names.")
    return [*ours, *(Candidate(name, {}, sampler=sampler) for name, sampler in samplers.items())]


def check_samplers(samplers: object) -> None:
    """Raise SettingsError unless these are samplers by their names."""
    if not isinstance(samplers, Mapping) or not all(isinstance(name, str) for name in samplers):
        raise SettingsError("samplers should give each sampler a name, as in {'SMOTE': SMOTE()}.")
    for name, sampler in samplers.items():
        if isinstance(sampler, type) or not hasattr(sampler, "fit_resample"):
            raise SettingsError(f"The sampler {name!r} should be an object with fit_resample.")


def _usual_candidates(settings: Settings, counts: Positions) -> list[Candidate]:
    """The settings' own method, and undersampling. `exhaustive` adds the rest.

    Methods differ from one another by less than folds can tell, and a lower ratio mostly moves the threshold,
    which every candidate has tuned anyway.
    """
    method = settings.oversample.method
    if method in ("auto", "none"):
        method = ALL_METHODS[0]
    shares = [share for share in SHARES if share > counts.min() / counts.max()]
    fewer = [Candidate(f"undersample={share:g}", NO_BALANCING | {"undersample": share}) for share in shares]
    if not settings.compare.exhaustive:
        return [*name_candidates([{"method": method}], settings), *fewer[-1:]]
    changes: list[dict[str, Any]] = [{"method": name} for name in (method, *ALL_METHODS)]
    if settings.oversample.counts is None:
        changes += [{"method": method, "ratio": share} for share in shares]
    cleaning = [
        Candidate(f"cleaning alone, rule={rule}", NO_BALANCING | {"overlap": "before", "rule": rule})
        for rule in ("xie", "enn")
    ]
    return [*name_candidates(changes, settings), *fewer[-2:], *cleaning]
