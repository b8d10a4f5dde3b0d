"""ADASYN. He, Bai, Garcia and Li 2008, doi:10.1109/IJCNN.2008.4633969."""

from ..minority import Minority, SamplingPlan, along_line


def adasyn(minority: Minority) -> SamplingPlan:
    """A row is a base row in proportion to the share of other classes among its k nearest neighbours."""
    return SamplingPlan(
        along_line(minority, minority.neighbours()), minority.other_class_share(minority.settings.k)
    )
