"""Random-SMOTE. Dong and Wang 2011, as given in Xie et al. 2019, 3.2."""

from ..drawing import in_triangle
from ..minority import Minority, Recipe


def random_smote(minority: Minority) -> Recipe:
    """Every row is a seed; a new point lies in its triangle with two other rows."""
    return Recipe(in_triangle(minority))
