"""Turn learned rules into JSON and back."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..._utils.arrays import Floats
from .grids import ValueGrid
from .kinds import FixedValue, Inequality, NearProduct, OneHot, Product, Rule, Sum, Tie

KINDS: dict[str, type[Rule]] = {
    kind.kind: kind for kind in (Inequality, FixedValue, Tie, OneHot, Sum, Product, NearProduct)
}


def rule_to_json(rule: Rule) -> dict[str, Any]:
    """A rule's kind and fields, as plain numbers and lists. A missing value is None."""
    return {"kind": rule.kind} | {item.name: _plain(getattr(rule, item.name)) for item in fields(rule)}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | np.ndarray):
        return [_plain(item) for item in value]
    return np.asarray(value).tolist() if value == value else None


def rules_from_json(stored: Iterable[Mapping[str, Any]]) -> list[Rule]:
    """Read stored rules, without those that only a later version can check.

    Such a rule has an unknown kind, or an unknown field that may change its meaning. Stored rules serve only
    to find drift, so a release is whole without them.
    """
    return [rule_from_json(rule) for rule in stored if _is_known(rule)]


def _is_known(stored: Mapping[str, Any]) -> bool:
    kind = KINDS.get(stored["kind"])
    return kind is not None and stored.keys() <= {"kind", *(item.name for item in fields(kind))}


def rule_from_json(stored: Mapping[str, Any]) -> Rule:
    """The inverse of `rule_to_json`. Fields that an earlier version lacked take their defaults."""
    kind = KINDS[stored["kind"]]
    values: dict[str, Any] = {}
    for item in fields(kind):
        value = stored.get(item.name, item.default)
        if item.type == Floats:
            value = np.array(value, float)
        elif item.type is ValueGrid:
            value = ValueGrid(*value)
        elif isinstance(value, list):
            value = tuple(value)
        values[item.name] = value
    return kind(**values)
