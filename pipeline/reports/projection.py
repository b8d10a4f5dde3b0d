"""Rows on a plane that sets one class apart from the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..fidelity.moments import ratio
from ..space.rows import Rows
from ..space.transform import Transform
from .distributions import bulk

GRID = 1000  # coordinates are whole numbers from 0 to this
FEATURES = 60  # those that differ most between the class and the others
LEVELS = 12  # of each category column: the commonest
NOTHING = 1e-9  # a spread that only rounding explains


def projected(groups: Mapping[str, Rows], transform: Transform) -> dict[str, Any]:
    """Each group's points, on axes fitted to the groups `real` and `others` alone, which weigh the same.

    Up to two number columns are their own axes. `axes` names those, with their ranges.
    """
    rows, scale = Rows.join(list(groups.values())), transform.scale
    group = np.repeat(list(groups), [len(part) for part in groups.values()])
    numbers = scale.points(rows).numbers
    if own_axes := len(transform.numbers) <= 2 and not transform.categories:
        plane = numbers
    else:
        own, others = group == "real", group == "others"
        weights = (own / own.sum() + ratio(1.0 * others, others.sum())) / 2
        features = np.hstack([_standardized(numbers, weights), *_indicators(rows, own | others)])
        plane = _plane(features - weights @ features, weights, own)
    if plane.shape[1] == 1:
        plane = np.column_stack([plane, np.random.default_rng(0).random(len(plane))])
    low, high = np.array([bulk(*(axis[group == name] for name in groups)) for axis in plane.T]).T
    placed = np.where(high - low > NOTHING, ratio(plane - low, high - low), 0.5)
    points = np.rint(GRID * placed.clip(0, 1)).astype(int)
    axes = [
        {"column": str(item.name), "low": float(origin + a * span), "high": float(origin + b * span)}
        for item, origin, span, a, b in zip(transform.numbers, scale.low, scale.span, low, high, strict=False)
        if own_axes
    ]
    return {"axes": axes, "points": {name: points[group == name].tolist() for name in groups}}


def _standardized(numbers: Floats, weights: Floats) -> Floats:
    centred = numbers - weights @ numbers
    spread = np.sqrt(weights @ centred**2)
    return ratio(centred, np.where(spread > NOTHING, spread, 0))


def _indicators(rows: Rows, fitted: Mask) -> list[Mask]:
    """Left unstandardized, or a rare category would fling its rows to the edge."""
    found = []
    for codes in rows.codes.T:
        counts = np.bincount(codes[fitted] + 1)
        found.append(codes[:, None] + 1 == np.argsort(-counts, kind="stable")[:LEVELS])
    return found


def _plane(centred: Floats, weights: Floats, own: Mask) -> Floats:
    """Fisher's discriminant, shrunk, then the first principal component of what it leaves."""
    step = (weights * own) @ centred
    best = np.argsort(-np.abs(step).round(9), kind="stable")[:FEATURES]
    values, step = centred[:, best], step[best]
    covariance = values.T @ (values * weights[:, None])
    shrinkage = 0.05 + len(best) / np.count_nonzero(weights)
    across = values @ np.linalg.solve(covariance + shrinkage * np.eye(len(best)), step)
    left = values - np.outer(across, ratio((weights * across) @ values, weights @ across**2))
    return np.column_stack([across, left @ _main_direction(left.T @ (left * weights[:, None]))])


def _main_direction(covariance: Floats) -> Floats:
    """By power iteration from a fixed start, which settles the sign and ties between equal directions."""
    direction = np.random.default_rng(0).random(len(covariance))
    for _ in range(50):
        direction = covariance @ direction
        length = np.sqrt(direction @ direction)
        direction = ratio(direction, np.where(length > NOTHING, length, 0))
    return direction
