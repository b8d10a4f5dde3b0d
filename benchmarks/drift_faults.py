"""Plant faults in the new rows of a sound pair of tables."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from .drift_tables import Pair

FAULT_SHARES = (0.01, 0.1)  # of the new rows
FEWEST_TOUCHED = 30  # rows; smaller faults are not counted
CLOCKS = ("year", "quarter", "month", "week", "weekday", "period", "days_since_launch")


class Fault(NamedTuple):
    kind: str
    column: str
    batch: pd.DataFrame


def faults(pair: Pair, random: np.random.Generator, left_out: list[str]) -> Iterator[Fault]:
    """Each kind of fault, in a random column that can have it. Those `left_out` are no features."""
    batch = pair.batch
    features = pair.old.drop(columns=[pair.target, *left_out], errors="ignore")
    levels = features.nunique()
    numbers = [name for name in features.select_dtypes("number") if levels[name] > 2]
    amounts = [name for name in numbers if features[name].min() >= 0]
    flags = [name for name in features.select_dtypes("number") if set(features[name].unique()) == {0, 1}]
    words = [name for name in features.select_dtypes(exclude=["number", "bool"]) if levels[name] > 1]

    def planted(kind: str, names: list[str], change: Callable, in_some: bool = True) -> Iterator[Fault]:
        if not names:
            return
        name = names[random.integers(len(names))]
        values = batch[name]
        changed = pd.Series(change(values), values.index)
        if in_some:
            is_hit = random.random(len(batch)) < random.uniform(*FAULT_SHARES)
            changed = values.astype(object).mask(is_hit, changed).infer_objects()
        touched = (changed != values) & (changed.notna() | values.notna())
        if touched.sum() >= FEWEST_TOUCHED:
            yield Fault(
                ("1-10%: " if in_some else "all rows: ") + kind, name, batch.assign(**{name: changed})
            )

    def renamed(values: pd.Series) -> pd.Series:
        shares = values.value_counts(normalize=True)
        common = shares.index[shares >= FAULT_SHARES[0]]
        return values.replace(common[-1], "renamed") if len(common) else values

    yield from planted("sentinel", numbers, lambda _: random.choice([-999, -9999, 99_999_999]))
    yield from planted("-1 in an amount", amounts, lambda _: -1)
    yield from planted("infinity", numbers, lambda _: np.inf)
    yield from planted("unit, times 100 or 1,000", numbers, lambda v: v * random.choice([100, 1000]))
    yield from planted("unit, over 1,000", amounts, lambda v: v / 1000)
    yield from planted("sign flipped", amounts, lambda v: -v)
    yield from planted("text among numbers", numbers, lambda _: "error")
    yield from planted("missing", list(features), lambda _: np.nan)
    yield from planted("a new level", words, lambda _: "something new")
    yield from planted("levels respelled", words, lambda v: v + "_")
    yield from planted("a level renamed", words, renamed, in_some=False)
    yield from planted("a flag stuck", flags, lambda v: v.mode()[0], in_some=False)
    yield from planted("emptied", list(features), lambda _: np.nan, in_some=False)
    steady = [name for name in numbers if name not in CLOCKS]
    yield from planted("one value", steady, lambda v: v.median(), in_some=False)
    yield from planted("unit", numbers, lambda v: v * random.choice([1 / 24, 2.54, 100]), in_some=False)
    if "total" in batch and "fee" in batch:
        yield from planted("a sum broken", ["total"], lambda v: random.permutation(v))
        yield from planted("relation to the label reversed", ["score"], lambda v: -v, in_some=False)
    if "days_since_launch" in batch:
        yield from planted("a counter reset", ["days_since_launch"], lambda v: v - v.min(), in_some=False)
