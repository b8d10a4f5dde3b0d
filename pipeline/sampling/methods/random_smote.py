"""Random-SMOTE. Dong and Wang 2011, as given in Xie et al. 2019, 3.2."""

from ..minority import Minority, SamplingPlan, in_triangle


def random_smote(minority: Minority) -> SamplingPlan:
    """A new point lies in the triangle of its base row and two other random rows of the class."""
    return SamplingPlan(in_triangle(minority))
