"""Random oversampling, as in Batista, Prati and Monard 2004, doi:10.1145/1007730.1007735."""

from ..._utils.arrays import take_rows
from ..minority import Minority, SamplingPlan


def duplicate(minority: Minority) -> SamplingPlan:
    """Every row is copied equally often."""
    values = minority.values
    return SamplingPlan(lambda base_rows, _: (take_rows(values, base_rows), []))
