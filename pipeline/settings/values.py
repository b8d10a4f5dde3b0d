"""The types of the settings' values, with their validators."""

import re
from contextlib import suppress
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
OBJECTIVES = "cost:50, recall_at_precision:0.8, precision_at_top:0.01"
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
OverlapOrder = Annotated[
    Literal["before", "after", "off"], BeforeValidator(lambda v: "off" if v is False else v)
]


class Objective(NamedTuple):
    """What candidates are ranked by, or what a threshold is set for."""

    name: str
    value: float | None = None  # the cost of a miss, the precision to reach, or the top share

    @staticmethod
    def parse(text: str) -> "Objective":
        """Read an objective as settings spell it. Raises ValueError with what was expected.

        >>> Objective.parse("cost:50")
        Objective(name='cost', value=50.0)
        """
        name, _, number = text.partition(":")
        if text in MEASURES:
            return Objective(text)
        most = LARGEST_VALUE.get(name)
        if most is None:
            raise ValueError(f"should be {', '.join(MEASURES)}, or like {OBJECTIVES}")
        with suppress(ValueError):
            if 0 < float(number) <= most:
                return Objective(name, float(number))
        raise ValueError(f"should have a number over 0 and at most {most:,.0f} after `{name}:`")


class GivenModel:
    """A classifier, or a function that makes one, given in Python. Settings hold it without copying it."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __deepcopy__(self, memo: object) -> "GivenModel":
        return self

    def __repr__(self) -> str:
        return str(getattr(self.source, "__name__", type(self.source).__name__))


def _model(value: Any) -> str | GivenModel:
    if isinstance(value, GivenModel) or (
        isinstance(value, str) and (value in MODELS or CODE_REFERENCE.fullmatch(value))
    ):
        return value
    if hasattr(value, "fit") or callable(value):
        return GivenModel(value)
    raise ValueError(f"should be {', '.join(MODELS)}, or your own as file.py:name or module:name")


def _objective(text: str) -> str:
    Objective.parse(text)
    return text


def _threshold(value: Any) -> str | float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1:
        return float(value)
    if value in ("balanced", "tuned", "g_mean", "f_measure"):
        return str(value)
    if isinstance(value, str) and value.partition(":")[0] in LARGEST_VALUE:
        return _objective(value)
    raise ValueError(f"should be balanced, tuned, f_measure, a probability, or like {OBJECTIVES}")


Model = Annotated[str | GivenModel, PlainValidator(_model)]
Metric = Annotated[str, AfterValidator(_objective)]
Threshold = Annotated[str | float, PlainValidator(_threshold)]
