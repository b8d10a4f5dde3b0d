"""SMOTE. Chawla, Bowyer, Hall and Kegelmeyer 2002, doi:10.1613/jair.953."""

from ..drawing import along_line
from ..minority import Minority, Recipe


def smote(minority: Minority) -> Recipe:
    """Every row is a seed; a new point lies between it and one of its k nearest."""
    return Recipe(along_line(minority, minority.neighbours()))
