"""Wang's published figures, our own on the same tables, and the default's verdict, on the public tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

import steelyard
from steelyard.io.read import read_table

# Our own figures, not the paper's: the distance and variance with all classes scaled together, and the share
# of variance that normal-smote keeps with sigma 1 and 1/3.
OURS = {
    "pima": (0.230557, 0.029300, 0.774, 0.766),
    "wisconsin": (1.484579, 0.094468, 0.790, 0.771),
    "ionosphere": (0.744284, 0.107958, 0.815, 0.798),
    "wdbc": (0.973927, 0.019282, 0.860, 0.850),
    "wpbc": (0.359977, 0.027289, 0.455, 0.439),
}


def figures(table, **settings):
    """The distance, and the minority's variance before and after, divided by n - 1 as Wang does."""
    features = list(table.columns.drop("label"))
    report = steelyard.balance(
        table, "label", numeric=features, overlap="off", restore=False, enforce=False, **settings
    ).report
    last = report["fidelity"][-1]
    counts, variance = min(
        zip(report["classes"], last["variances"], strict=True), key=lambda p: p[0]["input"]
    )
    n, m = counts["input"], counts["output"]
    return last["distances"][0]["original"], variance["original"] * n / (n - 1), variance["now"] * m / (m - 1)


@pytest.mark.parametrize("name", OURS)
def test_our_figures_for_the_papers_tables_do_not_change(tables, name):
    table = pd.read_csv(tables / f"{name}.csv")
    assert figures(table, method="none")[:2] == pytest.approx(OURS[name][:2], abs=5e-7)
    for sigma, kept in zip((1, 1 / 3), OURS[name][2:], strict=True):
        _, before, after = figures(table, method="normal-smote", ratio=0.7, sigma=sigma)
        assert after / before == pytest.approx(kept, abs=0.01)


def scaled_by_class(table):
    by_class = table.groupby("label")
    low, high = by_class.transform("min"), by_class.transform("max")
    return ((table[low.columns] - low) / (high - low)).fillna(0).assign(label=table["label"])


@pytest.mark.parametrize(
    ("name", "printed"), [("pima", (0.257237, 0.031977)), ("wisconsin", (1.439431, 0.094468))]
)
def test_wangs_tables_3_and_4_with_each_class_scaled_apart(tables, name, printed):
    table = scaled_by_class(pd.read_csv(tables / f"{name}.csv"))
    assert figures(table, method="none")[:2] == pytest.approx(printed, abs=1e-6)


def test_wangs_ionosphere_variance_counts_a_constant_column(tables):
    variance = figures(pd.read_csv(tables / "ionosphere.csv"), method="none")[1]
    assert variance * 33 / 34 == pytest.approx(0.104783, abs=5e-7)


def test_defaults_pass_on_every_table_and_its_training_folds(tables):
    paths = [*tables.rglob("*.csv"), *tables.glob("*.parquet")]
    failed = []
    for path in paths:
        table = read_table(path)[0]
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(table, table["label"])
        for rows in [table, *(table.iloc[train] for train, _ in folds)]:
            if not steelyard.balance(rows, "label", enforce=False)._run.fidelity.verdict.passed:
                failed.append(path.name)
    assert paths
    assert not failed


@pytest.mark.parametrize("name", ["page-blocks", "business/phone-churn", "business/attrition"])
def test_units_and_rounding_errors_do_not_decide_the_rules(tables, name):
    def rules(table):
        report = steelyard.balance(table, "label", enforce=False).report
        return {(rule["kind"], rule["class"], frozenset(rule["columns"])) for rule in report["rules"]}

    table = pd.read_csv(tables / f"{name}.csv")
    numbers = table.drop(columns="label").select_dtypes("number")
    factors = np.random.default_rng(0).lognormal(0, 3, numbers.shape[1])
    assert rules(table.assign(**numbers * factors)) == rules(table) != set()
