"""Borderline-SMOTE1. Han, Wang and Mao 2005, doi:10.1007/11538059_91."""

from ..drawing import along_line
from ..minority import Minority, Recipe

M = 10  # neighbours that decide whether a row is in danger


def borderline_smote(minority: Minority) -> Recipe:
    """Seeds are in DANGER: at least half, but not all, of their m nearest are of other classes."""
    share = minority.alien_share(M)
    return Recipe(along_line(minority, minority.neighbours()), (share >= 0.5) & (share < 1))
