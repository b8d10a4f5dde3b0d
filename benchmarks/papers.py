"""The experiments of Wang et al. 2021 and Xie et al. 2019, balancing before the folds and inside them."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import steelyard

from .measuring import PLAIN, heading, line
from .quality import binary_table, margins, scores

WANG_TABLES = ("pima", "wpbc", "wisconsin", "ionosphere", "wdbc")
SIGMAS = {"sigma 1": 1, "sigma 2/3": 2 / 3, "sigma 1/3": 1 / 3}
WANG: dict[str, dict[str, Any]] = {
    "none": {"method": "none"},
    "smote": {"method": "smote", "ratio": 0.7},
    **{name: {"method": "normal-smote", "ratio": 0.7, "sigma": sigma} for name, sigma in SIGMAS.items()},
}
PRINTED = {  # tables 3 and 4: distance and variance before, then variance for each sigma
    "pima": (0.257237, 0.031977, 0.024752, 0.024581, 0.024493),
    "wpbc": (0.553262, 0.053232, 0.027806, 0.026953, 0.026554),
    "wisconsin": (1.439431, 0.094468, 0.074623, 0.073458, 0.072783),
    "ionosphere": (0.619462, 0.104783, 0.085436, 0.084582, 0.083650),
    "wdbc": (1.741354, 0.059669, 0.051303, 0.054855, 0.050742),
}
XIE_TABLES = ("banana", "haberman", "pima", "led7digit")
XIE: dict[str, dict[str, Any]] = {
    "none": {"method": "none"},
    "smote": {"method": "smote"},
    "random-smote": {"method": "random-smote"},
    "akn-random-smote": {"method": "akn-random-smote", "overlap": "after", "max_deleted": 1},
}
REPEATS = 5
PICTURE = Path("docs", "banana.png")


def balanced(
    x: np.ndarray, y: np.ndarray, settings: dict[str, Any], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """As in the papers: every column a real number, and no restoring."""
    table = pd.DataFrame(x).assign(label=y)
    settings = {**PLAIN, **settings, "numeric": list(range(x.shape[1])), "seed": seed, "threads": 1}
    table = steelyard.balance(table, "label", **settings).table
    return table.drop(columns="label").to_numpy(), table["label"].to_numpy()


def _cross_validated(path: Path, name: str, paper: str, order: str, seed: int) -> Iterator[dict[str, Any]]:
    table, y = binary_table(path)
    x = table.to_numpy(float)
    settings = (WANG if paper == "Wang" else XIE)[name]
    if order == "before":
        x, y = balanced(x, y, settings, seed)
    for train, test in StratifiedKFold(5 if paper == "Wang" else 10, shuffle=True, random_state=seed).split(
        x, y
    ):
        scale = MinMaxScaler().fit(x[train]).transform
        rows, labels = (
            (x[train], y[train]) if order == "before" else balanced(x[train], y[train], settings, seed)
        )
        split = int(np.log2(x.shape[1])) + 1
        model = (
            RandomForestClassifier(max_features=split, oob_score=True, random_state=seed)
            if paper == "Wang"
            else SVC()
        )
        found = scores(y[test], margins(model.fit(scale(rows), labels), scale(x[test])))
        yield {
            "table": path.stem,
            "name": name,
            "order": order,
            "out-of-bag error": 1 - getattr(model, "oob_score_", np.nan),
            **found,
        }


def _compare(tables: Path, paper: str, names: tuple[str, ...], methods: list[str], shown: list[str]) -> None:
    jobs = product(
        [tables / f"{name}.csv" for name in names], methods, [paper], ("before", "inside"), range(REPEATS)
    )
    found = Parallel(-1)(delayed(lambda job: list(_cross_validated(*job)))(job) for job in jobs)
    means = pd.DataFrame([row for rows in found for row in rows]).groupby(["table", "name", "order"]).mean()
    heading(f"{paper}: balanced before the folds / inside them", "table", "method", *shown)
    for table, method in product(names, methods):
        pairs = (means.loc[(table, method), score] for score in shown)
        line(table, method, *(f"{pair['before']:.3f} / {pair['inside']:.3f}" for pair in pairs))


def _figures(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([np.linalg.norm(x[y].mean(axis=0) - x[~y].mean(axis=0)), x[y].var(axis=0, ddof=1).mean()])


def _wang_part_3(tables: Path) -> None:
    columns = (
        "distance (paper)",
        "variance (paper)",
        *(f"{name}: distance kept, variance kept (paper)" for name in SIGMAS),
    )
    heading("Wang, tables 3 and 4, each class scaled apart", "table", *columns)
    for name, (distance, variance, *after) in PRINTED.items():
        table, y = binary_table(tables / f"{name}.csv")
        x = table.to_numpy(float)
        for side in (y, ~y):
            x[side] = MinMaxScaler().fit_transform(x[side])
        before = _figures(x, y)
        cells = []
        for sigma, printed in zip(SIGMAS, after, strict=True):
            kept = (
                np.mean([_figures(*balanced(x, y, WANG[sigma], seed)) for seed in range(REPEATS)], axis=0)
                / before
            )
            cells.append(f"{kept[0]:.3f}, {kept[1]:.3f} ({printed / variance:.3f})")
        line(name, f"{before[0]:.6f} ({distance:.6f})", f"{before[1]:.6f} ({variance:.6f})", *cells)


def _boundaries(tables: Path) -> None:
    from matplotlib.figure import Figure

    table, y = binary_table(tables / "banana.csv")
    x = MinMaxScaler().fit_transform(table)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 150)] * 2), axis=-1)
    figure = Figure((12, 3.5), layout="constrained")
    for axes, (name, settings) in zip(figure.subplots(1, 4), XIE.items(), strict=True):
        rows, labels = balanced(x, y, settings, 0)
        for points, colour, label in (
            (x[~y], "#b8b8b8", "majority"),
            (rows[labels], "#f0b860", "synthetic"),
            (x[y], "#0072b2", "minority"),
        ):
            axes.scatter(*points.T, s=3, c=colour, label=label)
        margin = SVC().fit(rows, labels).decision_function(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        axes.contour(grid[..., 0], grid[..., 1], margin, [0], colors="black")
        axes.set(title=name, xticks=[], yticks=[])
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=4, frameon=False
    )
    figure.savefig(PICTURE, dpi=90)
    print(f"\nDecision boundaries on banana: {PICTURE}")


def main(tables: Path, only: str) -> None:
    if only in "wang":
        _compare(
            tables, "Wang", WANG_TABLES, list(WANG), ["accuracy", "out-of-bag error", "F-measure", "G-mean"]
        )
        _wang_part_3(tables)
    if only in "xie":
        _compare(tables, "Xie", XIE_TABLES, list(XIE), ["F-measure", "G-mean", "ROC AUC"])
        _boundaries(tables)
