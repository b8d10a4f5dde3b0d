"""The settings as keyword arguments: their documentation, and their way into `Settings`."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import pandas as pd

from ..errors import SettingsError
from ..settings import SECTION_OF, Settings, check_usable, meaning_of, no_such_setting

Function = TypeVar("Function", bound=Callable[..., Any])
ColumnName = str | int
ColumnNames = Sequence[ColumnName] | ColumnName


def documents_settings(public: Function) -> Function:
    """Replace `{settings}` in a docstring by an entry for each parameter that is a setting and has none."""
    text, entries = inspect.cleandoc(public.__doc__ or ""), []
    for name, parameter in inspect.signature(public).parameters.items():
        if name in SECTION_OF and f"\n{name} :" not in text:
            kind = re.sub(r"\b[a-z_.]+\.|'", "", inspect.formatannotation(parameter.annotation))
            meaning = meaning_of(name).replace("null", "None").replace("false", "False")
            meaning = textwrap.fill(f"{meaning[0].upper()}{meaning[1:]}.", 100)
            entries += [f"{name} : {kind}, default={parameter.default!r}", textwrap.indent(meaning, "    ")]
    public.__doc__ = text.replace("{settings}", "\n".join(entries))
    return public


def checks_keywords(function: Function) -> Function:
    """Answer an unknown keyword with a SettingsError that suggests the right name."""
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - known.keys():
            check_usable([name], function.__qualname__.removesuffix(".__init__") + "()", SECTION_OF)
            raise SettingsError(no_such_setting(name, known))
        return function(*arguments, **keywords)

    return cast(Function, checked)


def settings_from_keywords(keywords: Mapping[str, Any]) -> Settings:
    """Validate keywords as settings. Unlike in params.yaml, nothing is held out or scaled by default."""
    return Settings().standalone().changed(**{name: _plain(value) for name, value in keywords.items()})


def _plain(value: Any) -> Any:
    """Convert the NumPy types that come from parameter grids and column selections to Python's."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


class Classifier(Protocol):
    """A classifier with scikit-learn's interface."""

    def fit(self, X: Any, y: Any) -> Any: ...


ModelLike = str | Classifier | Callable[[], Classifier]
