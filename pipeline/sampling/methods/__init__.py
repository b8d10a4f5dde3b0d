"""Oversampling methods. Each is one small file, one line here and its name in the settings."""

from collections.abc import Callable

from ..minority import Minority, Recipe
from .adasyn import adasyn
from .akn_random_smote import akn_random_smote
from .borderline_smote import borderline_smote
from .copula import copula
from .duplicate import duplicate
from .kernel import kernel
from .kmeans_smote import kmeans_smote
from .normal_smote import normal_smote
from .polynomial_fit_smote import polynomial_fit_smote
from .prowsyn import prowsyn
from .random_smote import random_smote
from .smote import smote
from .svm_smote import svm_smote

METHODS: dict[str, Callable[[Minority], Recipe]] = {
    "copula": copula,
    "smote": smote,
    "random-smote": random_smote,
    "akn-random-smote": akn_random_smote,
    "normal-smote": normal_smote,
    "kernel": kernel,
    "duplicate": duplicate,
    "borderline-smote": borderline_smote,
    "adasyn": adasyn,
    "svm-smote": svm_smote,
    "kmeans-smote": kmeans_smote,
    "polynomial-fit-smote": polynomial_fit_smote,
    "prowsyn": prowsyn,
}
