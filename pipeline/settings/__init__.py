"""Every setting, defined once for params.yaml, the command line's flags and Python's keywords."""

import reprlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import ErrorDetails

from ..errors import SettingsError, suggestion
from .values import (
    MEASURES,
    MODELS,
    OBJECTIVES,
    Categories,
    Count,
    Encoding,
    Label,
    Method,
    Metric,
    Model,
    Moment,
    Name,
    Names,
    OverlapOrder,
    Positive,
    Rule,
    Share,
    Span,
    Threshold,
    Tolerance,
    Undersampler,
    _not_a_switch,
    _several,
)

NO_BALANCING = {"method": "none", "counts": None, "overlap": "off", "undersample": None}


Value = TypeVar("Value")
_checked = with_config({"extra": "forbid", "allow_inf_nan": False})


def setting(default: Value, meaning: str) -> Value:
    """Declare a setting with its default, and the explanation that params.yaml and the docs give it."""
    return field(default=default, metadata={"meaning": meaning})


@_checked
@dataclass(frozen=True)
class RunSettings:
    """Where the work runs."""

    engine: Literal["local", "dask"] = setting("local", "local, or dask for Parquet larger than memory")
    scheduler: str | None = setting(None, "address of a dask.distributed cluster; null starts one here")
    workers: Count | None = setting(None, "processes of a cluster started here; null: one per core")
    threads: Count | None = setting(None, "most threads to use; null: all cores. Results do not depend on it")


@_checked
@dataclass(frozen=True)
class ValidateSettings:
    """The table, its schema, and the column roles that should not be inferred."""

    input: str | None = setting(None, "CSV, TSV, Parquet or xlsx file, or a folder of Parquet files")
    target: Name | None = setting(None, "the column that holds the class")
    encoding: Encoding | None = setting(
        None, "encoding of a text file, such as cp1252; null: UTF-8, or by its byte-order mark"
    )
    header: bool = setting(True, "false if the file has none: columns are then named 0, 1, 2 and so on")
    schema: str | None = setting(None, "pandera schema: a YAML file, module:Name or file.py:Name")
    reference: str | None = setting(None, "an earlier release or table; drift from it stops the release")
    set_aside: Share = setting(0.0, "share of rows that may be invalid and set aside; 0 stops at any")
    numeric: Names = setting((), "quantities that may get fractions, even if their values are whole")
    integer: Names = setting((), "quantities that stay whole in synthetic rows")
    categorical: Names = setting((), "categories or codes; a synthetic row has its base row's")
    id: Names = setting((), "identifiers: no features, and empty in synthetic rows")
    carried: Names = setting((), "no features, but copied from the base row, as dates are")
    weight: Name | None = setting(None, "sample weights; a synthetic row has its base row's")
    group: Name | None = setting(None, "rows that share a value stay on one side of a split")
    entity: Names | None = setting(
        None, "as group, but the columns keep their roles; null: found from the rows; []: there are none"
    )


@_checked
@dataclass(frozen=True)
class SplitSettings:
    """Test rows are held out before anything is fitted."""

    test_size: Annotated[Share, Field(lt=1)] = setting(0.25, "share of each class held out; 0 for none")
    validation_size: Annotated[Share, Field(lt=1)] = setting(
        0.0, "share of real rows held out as well, for early stopping, calibration and the threshold"
    )
    time: Name | None = setting(None, "hold out the latest rows by this column instead")
    test_from: Moment | None = setting(
        None, 'test rows are those from this time on, in place of a share; in quotes, as "2025-07-01"'
    )
    gap: Span | None = setting(
        None, "rows this close before the validation or test rows are left out, in folds too, such as 10d"
    )
    label_delay: Span | None = setting(
        None, "the newest rows, whose labels are not yet final, are left out, such as 30d"
    )
    row_key: Names = setting(
        (), "columns whose values decide a row's side; []: the group, else an ID, else all features"
    )
    test_table: str | None = setting(None, "use this table as the test rows instead")


@_checked
@dataclass(frozen=True)
class CleanSettings:
    """Which real rows are deleted."""

    overlap: OverlapOrder = setting("before", "delete overlapping rows before or after oversampling, or off")
    rule: Rule = setting("xie", f"which rows count as overlap: {', '.join(get_args(Rule))}")
    neighbours: Count | None = setting(None, "neighbours that the rule looks at; null: 5 for xie, else 3")
    max_deleted: Share = setting(0.1, "largest share of a class that the rule may delete")
    exact: bool = setting(False, "search for overlap exactly above 300,000 rows too, instead of by regions")
    undersample: Annotated[Share, Field(gt=0)] | None = setting(
        None, "first drop rows of large classes until the smallest is this share of each"
    )
    undersampler: Undersampler = setting(
        "random", f"which rows those classes keep: {', '.join(get_args(Undersampler))}"
    )


@_checked
@dataclass(frozen=True)
class OversampleSettings:
    """How synthetic rows are made."""

    method: Method = setting("copula", f"one of {', '.join(get_args(Method))}")
    ratio: Positive = setting(1.0, "each class grows to this share of the largest")
    counts: dict[Label, Count] | None = setting(None, "final rows per class, such as {fraud: 5000}, instead")
    restore: bool = setting(True, "give synthetic rows the shape of each column; false is the plain method")
    learn_rules: bool = setting(
        True, "find sums, orders and other rules in the real rows; keep and check them"
    )
    k: Count = setting(5, "neighbours of a base row, or of a cluster centre in akn-random-smote")
    clusters: Count | None = setting(
        None, "K-means clusters of akn-random-smote and kmeans-smote; null: from the size"
    )
    sigma: Positive = setting(1.0, "for normal-smote: spread of its random factor, in class deviations")
    bandwidth: Share = setting(0.5, "for kernel: 0 copies the base row, 1 draws from the class's normal")


@_checked
@dataclass(frozen=True)
class CheckSettings:
    """How far the balanced table may differ from the real rows."""

    enforce: bool = setting(True, "stop with an error if the check fails; false only records the verdict")
    distance_tolerance: Tolerance = setting(
        0.05, "allowed change in the distance between class centres, as a share"
    )
    spread_tolerance: Tolerance = setting(
        0.01, "that distance may also change by this share of the table's spread"
    )
    variance_tolerance: Tolerance = setting(0.10, "allowed change in a class's variance, as a share")
    distribution_tolerance: Tolerance = setting(
        0.10, "share of a class's rows that may move in one column; wider below 100 rows"
    )
    rule_tolerance: Tolerance = setting(0.0, "share of a class's rows that may break a learned rule")


@_checked
@dataclass(frozen=True)
class ReleaseSettings:
    """What training receives."""

    normalized: bool = setting(True, "numbers min-max scaled; false keeps their units")
    shuffle: bool = setting(False, "rows in random order; false has the real rows first, then the synthetic")
    accept_drift: Names = setting((), "columns that may have drifted from validate.reference")


@_checked
@dataclass(frozen=True)
class TrainSettings:
    """The model that scores the release."""

    model: Model = setting("forest", f"one of {', '.join(MODELS)}, or your own as file.py:name")
    trees: Count = setting(
        100, "trees of a forest or booster; a booster that stops early may grow 20 times as many"
    )
    categories: Categories = setting(
        "auto", "how the model gets categories: indicators, sparse, codes or table; auto: as it can read them"
    )
    threshold: Threshold = setting(
        "balanced",
        f"balanced (the model's own), tuned (best G-mean), f_measure, a probability, or {OBJECTIVES}",
    )
    positive: Label | None = setting(None, "the class of interest among two; null: the rarer")
    params: dict[str, Any] | None = setting(None, "passed to the model, such as {learning_rate: 0.05}")
    refit: bool = setting(False, "after scoring, fit the saved model on the held-out rows too")


@_checked
@dataclass(frozen=True)
class CompareSettings:
    """Cross-validation by `steelyard compare` and `method: auto`."""

    models: Annotated[tuple[Model, ...], Field(min_length=1), BeforeValidator(_several)] = setting(
        ("forest",), "models that score the candidates; their scores are averaged"
    )
    folds: Annotated[Count, Field(ge=2)] = setting(5, "number of folds; they follow the split's rules")
    repeats: Count = setting(2, "how often the folds are drawn")
    metric: Metric = setting(
        "g_mean", f"what ranks the candidates: {', '.join(MEASURES)}, {OBJECTIVES}, or a scikit-learn scorer"
    )
    exhaustive: bool = setting(False, "try every method, and not only the few that can change the advice")
    grid: dict[str, tuple[Any, ...]] | None = setting(
        None, "candidates, such as {method: [smote, kernel], ratio: [0.5, 1]}; null: the usual ones"
    )


@_checked
@dataclass(frozen=True)
class Settings:
    """All settings, in the sections of params.yaml."""

    version: str | None = setting(None, "the installed Steelyard; changing it reruns every stage")
    seed: Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_not_a_switch)] = setting(
        0, "the same input, settings and seed give the same bytes"
    )
    run: RunSettings = RunSettings()
    validate: ValidateSettings = ValidateSettings()
    split: SplitSettings = SplitSettings()
    clean: CleanSettings = CleanSettings()
    oversample: OversampleSettings = OversampleSettings()
    check: CheckSettings = CheckSettings()
    release: ReleaseSettings = ReleaseSettings()
    train: TrainSettings = TrainSettings()
    compare: CompareSettings = CompareSettings()

    def changed(self, **keywords: object) -> "Settings":
        """Return a validated copy with some settings changed. Each name is unique, so no section is needed.

        >>> Settings().changed(ratio=0.7).oversample.ratio
        0.7
        """
        tree = {name: dict(vars(part)) if name in SECTIONS else part for name, part in vars(self).items()}
        for name, value in keywords.items():
            if name not in SECTION_OF:
                raise SettingsError(no_such_setting(name, SECTION_OF))
            (tree[SECTION_OF[name]] if SECTION_OF[name] else tree)[name] = value
        return parse(tree)

    def flat(self) -> dict[str, Any]:
        """Every setting by its name, without sections: the inverse of `changed`."""
        return {name: getattr(getattr(self, section, self), name) for name, section in SECTION_OF.items()}

    def standalone(self) -> "Settings":
        """Apply the defaults for use outside DVC: no rows are held out, and numbers keep their units."""
        return replace(self, split=SplitSettings(test_size=0), release=ReleaseSettings(normalized=False))


SECTIONS: dict[str, Any] = {
    part.name: part.default for part in fields(Settings) if is_dataclass(part.default)
}
SECTION_OF = {"version": "", "seed": ""} | {
    item.name: name for name, section in SECTIONS.items() for item in fields(section)
}
PATHS = ("input", "schema", "reference", "test_table")  # the settings that name files
# scikit-learn's and imbalanced-learn's names, for which the nearest spelling would be a wrong hint.
OTHER_NAMES = {
    "k_neighbors": "'k'",
    "k_neighbours": "'k'",
    "n_neighbors": "'k' (for oversampling) or 'neighbours' (for cleaning)",
    "random_state": "'seed'",
    "sampling_strategy": "'ratio' or 'counts'",
    "categorical_features": "'categorical'",
    "n_jobs": "'threads'",
    "n_clusters": "'clusters'",
    "shrinkage": "'bandwidth', with method kernel",
    "n_estimators": "'trees'",
    "cv": "'folds'",
    "n_splits": "'folds'",
    "n_repeats": "'repeats'",
    "scoring": "'metric'",
    "groups": "'group'",
    "sample_weight": "'weight'",
    "pos_label": "'positive'",
}


def no_such_setting(key: str, known: Iterable[str]) -> str:
    """The message for an unknown name, with the likeliest intended one."""
    ours = OTHER_NAMES.get(key.rpartition(".")[2])
    return f"There is no setting {key!r}. {f'Did you mean {ours}?' if ours else suggestion(key, known)}"


def setting_named(key: str) -> str:
    """The bare name of a setting that is given as `ratio` or `oversample.ratio`.

    A wrong section is an error.
    """
    section, _, name = key.strip().removeprefix("steelyard.").rpartition(".")
    if name not in SECTION_OF:
        raise SettingsError(no_such_setting(name, SECTION_OF))
    if section not in ("", SECTION_OF[name]):
        right = f"{SECTION_OF[name]}.{name}".lstrip(".")
        raise SettingsError(f"There is no setting {key!r}. Did you mean {right!r}?")
    return name


def check_usable(
    names: Iterable[str], user: str, without: Collection[str], but: Collection[str] = ()
) -> None:
    """Raise SettingsError for a name that the command `user` would ignore.

    It ignores the settings and sections in `without`, except the settings in `but`.
    """
    for name in names:
        if name not in but and (name in without or SECTION_OF.get(name) in without):
            raise SettingsError(f"The setting {name!r} has no effect on {user}. Leave it out.")


@cache
def _adapter() -> TypeAdapter[Settings]:
    return TypeAdapter(Settings)


def parse(tree: Mapping[str, Any], source: str = "") -> Settings:
    """Build settings from nested mappings, or raise an error that names every unknown key and bad value."""
    try:
        return _adapter().validate_python(tree)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for details in error.errors():
            depth = 2 if details["loc"] and details["loc"][0] in SECTIONS else 1
            key = ".".join(map(str, details["loc"][:depth]))
            problems.setdefault(key, _problem(key, details))
        raise SettingsError(
            "\n".join(f"{source}{': ' * bool(source)}{p}" for p in problems.values())
        ) from None


def _problem(key: str, details: ErrorDetails) -> str:
    if details["type"] == "unexpected_keyword_argument":
        known = [f"{section}.{name}".lstrip(".") for name, section in SECTION_OF.items()]
        return no_such_setting(key, [*SECTIONS, *known])
    reason = details["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if details["type"] == "dataclass_type":
        reason = "should be a section of `name: value` lines"
    return (
        f"{key or 'The top level'} is {reprlib.repr(details['input'])}, but {reason[0].lower()}{reason[1:]}."
    )


def meaning_of(name: str) -> str:
    """What a setting does, as params.yaml, the manual and `help()` describe it."""
    return str(SECTIONS.get(SECTION_OF[name], Settings).__dataclass_fields__[name].metadata["meaning"])
