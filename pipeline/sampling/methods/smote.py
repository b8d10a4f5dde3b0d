"""SMOTE. Chawla, Bowyer, Hall and Kegelmeyer 2002, doi:10.1613/jair.953."""

from ..minority import Minority, SamplingPlan, along_line


def smote(minority: Minority) -> SamplingPlan:
    """A new point lies between its base row and one of that row's k nearest neighbours in the class."""
    return SamplingPlan(along_line(minority, minority.neighbours()))
