"""Borderline-SMOTE1. Han, Wang and Mao 2005, doi:10.1007/11538059_91."""

from ..minority import Minority, SamplingPlan, along_line

M = 10  # neighbours that decide whether a row is in danger


def borderline_smote(minority: Minority) -> SamplingPlan:
    """Base rows are those in DANGER: at least half, but not all, of their m nearest are of other classes."""
    share = minority.other_class_share(M)
    return SamplingPlan(along_line(minority, minority.neighbours()), (share >= 0.5) & (share < 1))
