"""Turn learned rules into JSON and back."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from ..._utils.arrays import Floats
from ...preprocessing.precision import Precision
from .kinds import FixedValue, Inequality, NearProduct, OneHot, Product, Rule, Sum

KINDS: dict[str, type[Rule]] = {
    k.kind: k for k in (Inequality, FixedValue, OneHot, Sum, Product, NearProduct)
}


def rule_to_json(rule: Rule) -> dict[str, Any]:
    """A rule's kind and fields, as plain numbers and lists."""
    return {"kind": rule.kind} | {item.name: _plain(getattr(rule, item.name)) for item in fields(rule)}


def _plain(value: Any) -> Any:
    return [_plain(item) for item in value] if isinstance(value, tuple) else np.asarray(value).tolist()


def rule_from_json(stored: Mapping[str, Any]) -> Rule:
    """The inverse of `rule_to_json`."""
    kind, values = KINDS[stored["kind"]], dict[str, Any]()
    for item in fields(kind):
        value = stored.get(item.name, item.default)
        if isinstance(value, list):
            value = Precision(*value) if item.type is Precision else tuple(value)
        values[item.name] = np.array(value) if item.type == Floats else value
    return kind(**values)
