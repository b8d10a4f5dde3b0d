"""Random oversampling, as in Batista, Prati and Monard 2004, doi:10.1145/1007730.1007735."""

from ..drawing import pick
from ..minority import Minority, Recipe


def duplicate(minority: Minority) -> Recipe:
    """Every row is copied equally often."""
    values = minority.values
    return Recipe(lambda seeds, _: (pick(values, seeds), []))
