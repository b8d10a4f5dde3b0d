"""The types of the settings' values, with their validators."""

import re
from datetime import date, timedelta
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from .._utils.user_code import CODE_REFERENCE

MODELS = ("forest", "svm", "logistic", "boosting", "lightgbm", "xgboost", "catboost")
MEASURES = ("g_mean", "f_measure", "roc_auc", "average_precision")
LARGEST_VALUE = {
    "cost": 1e9,
    "recall_at_precision": 1,
    "precision_at_top": 1,
}  # of the objectives that take one
OBJECTIVES = "cost:50, cost:amount/5, recall_at_precision:0.8, precision_at_top:0.01"
Method = Literal[
    "copula",
    "random-smote",
    "smote",
    "akn-random-smote",
    "normal-smote",
    "kernel",
    "duplicate",
    "borderline-smote",
    "adasyn",
    "svm-smote",
    "kmeans-smote",
    "polynomial-fit-smote",
    "prowsyn",
    "auto",
    "none",
]


Rule = Literal["xie", "tomek", "enn", "renn", "allknn", "ncr", "oss", "cnn"]
Undersampler = Literal["random", "near-miss", "cluster-centroids", "hardness"]


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _several(value: object) -> object:
    return () if value is None else value if isinstance(value, list | tuple | set | range) else (value,)


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("should name an encoding, such as utf-8, cp1252 or utf-16-le") from None
    return name


SECONDS_IN = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}  # the units of a span of time


def seconds_of(span: str) -> float:
    """The length of a span of time. Raises ValueError with what was expected.

    >>> seconds_of("1.5h")
    5400.0
    """
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", span.lower())
    unit = found and {"day": "d", "hour": "h", "week": "w"}.get(found[2].removesuffix("s"), found[2])
    if not found or unit not in SECONDS_IN:
        raise ValueError("should be like 30d, 2w, 12h, 15min or 90s, or a number in the time column's units")
    return float(found[1]) * SECONDS_IN[unit]


def _number_or_text(value: Any) -> str | float:
    """Read a number as one, also if it comes as the text of a flag."""
    text = str(value).strip()
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text


def _span(value: Any) -> str | float:
    span = f"{value.total_seconds():.0f}s" if isinstance(value, timedelta) else _number_or_text(value)
    if isinstance(span, str):
        seconds_of(span)
    elif span < 0:
        raise ValueError("should not be negative")
    return span


def _moment(value: Any) -> str | float:
    moment = value.isoformat() if isinstance(value, date) else _number_or_text(value)
    if isinstance(moment, str) and not re.match(r"\d{4}-\d\d", moment):
        raise ValueError("should be like 2025-07-01 or 2025-07-01 12:00, or a number of the time column")
    return moment


Span = Annotated[str | float, PlainValidator(_span)]
Moment = Annotated[str | float, PlainValidator(_moment)]
Encoding = Annotated[str, AfterValidator(_text_encoding)]
Name = str | int
Label = str | bool | int | float
Names = Annotated[tuple[Name, ...], BeforeValidator(_several)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_switch)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_a_switch)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_switch)]
Tolerance = Annotated[float, Field(ge=0), BeforeValidator(_not_a_switch)]
# YAML 1.1 tools turn `off` into false.
Categories = Literal["auto", "indicators", "sparse", "codes", "table"]
OverlapOrder = Annotated[
    Literal["before", "after", "off"], BeforeValidator(lambda v: "off" if v is False else v)
]


class Objective(NamedTuple):
    """What candidates are ranked by, or what a threshold is set for."""

    name: str
    value: float | None = None  # the cost of a miss, the precision to reach, or the top share
    alarm: float = 1.0  # the cost of a false alarm
    column: str | None = None  # a miss costs `value` times the row's amount in this column
    scorer: Any = None  # one of scikit-learn's scorers, or its name

    @staticmethod
    def parse(given: "str | GivenScorer") -> "Objective":
        """Read an objective as settings spell it. Raises ValueError with what was expected.

        >>> Objective.parse("cost:50").value
        50.0
        >>> by_row = Objective.parse("cost:amount/5")
        >>> by_row.column, by_row.alarm
        ('amount', 5.0)
        """
        if isinstance(given, GivenScorer):
            return Objective("scorer", scorer=given.source)
        if given in MEASURES:
            return Objective(given)
        name, _, argument = given.partition(":")
        if name == "cost":
            return _cost(argument)
        if name in LARGEST_VALUE:
            return Objective(name, _number_after(name, argument))
        from sklearn.metrics import get_scorer_names

        if given in get_scorer_names():
            return Objective("scorer", scorer=given)
        raise ValueError(
            f"should be {', '.join(MEASURES)}, the name of a scikit-learn scorer, or like {OBJECTIVES}"
        )


def _cost(text: str) -> Objective:
    """Read `MISS` or `MISS/ALARM`, where MISS is a number or a column. A column's name may hold a slash."""
    miss, slash, alarm = text.rpartition("/")
    if not slash or not _is_number(alarm):
        miss = text
        alarm = "1"
    alarm_cost = _number_after("cost", alarm)
    if _is_number(miss) or not miss.strip():
        return Objective("cost", _number_after("cost", miss), alarm_cost)
    return Objective("cost", 1.0, alarm_cost, column=miss.strip())


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _number_after(name: str, text: str) -> float:
    most = LARGEST_VALUE[name]
    if _is_number(text) and 0 < float(text) <= most:
        return float(text)
    raise ValueError(f"should have a number over 0 and at most {most:,.0f} after `{name}:`")


class GivenModel:
    """A classifier, or a function that makes one, given in Python. Settings hold it without copying it."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __deepcopy__(self, memo: object) -> "GivenModel":
        return self

    def __repr__(self) -> str:
        return str(getattr(self.source, "__name__", type(self.source).__name__))


class GivenScorer(GivenModel):
    """A scikit-learn scorer, or any function of (estimator, X, y), given in Python."""

    def __repr__(self) -> str:
        return str(getattr(self.source, "__name__", self.source))


def _model(value: Any) -> str | GivenModel:
    if isinstance(value, GivenModel) or (
        isinstance(value, str) and (value in MODELS or CODE_REFERENCE.fullmatch(value))
    ):
        return value
    if hasattr(value, "fit") or callable(value):
        return GivenModel(value)
    raise ValueError(f"should be {', '.join(MODELS)}, or your own as file.py:name or module:name")


def _metric(value: Any) -> str | GivenScorer:
    if isinstance(value, GivenScorer):
        return value
    if callable(value):
        return GivenScorer(value)
    Objective.parse(str(value))
    return str(value)


def _threshold(value: Any) -> str | float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1:
        return float(value)
    if value in ("balanced", "tuned", "g_mean", "f_measure"):
        return str(value)
    if isinstance(value, str) and value.partition(":")[0] in LARGEST_VALUE:
        Objective.parse(value)
        return value
    raise ValueError(f"should be balanced, tuned, f_measure, a probability, or like {OBJECTIVES}")


Model = Annotated[str | GivenModel, PlainValidator(_model)]
Metric = Annotated[str | GivenScorer, PlainValidator(_metric)]
Threshold = Annotated[str | float, PlainValidator(_threshold)]
