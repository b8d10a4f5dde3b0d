"""ADASYN. He, Bai, Garcia and Li 2008, doi:10.1109/IJCNN.2008.4633969."""

from ..drawing import along_line
from ..minority import Minority, Recipe


def adasyn(minority: Minority) -> Recipe:
    """A row seeds in proportion to the share of other classes among its k nearest."""
    return Recipe(along_line(minority, minority.neighbours()), minority.alien_share(minority.settings.k))
