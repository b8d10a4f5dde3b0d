"""Geometry for the page's charts, as SVG path data and CSS lengths. It never holds users' text."""

from collections.abc import Sequence

REACH = 2  # a gauge runs to this many tolerances on each side
FLAT = 0.75  # a map's height over its width


def steps(shares: Sequence[float], top: float) -> str:
    """A histogram's outline in a box of 100 by 100, scaled so that the share `top` reaches the top."""
    edges = (
        f"V{100 - 98 * share / (top or 1):.3g}H{100 * (n + 1) / len(shares):.4g}"
        for n, share in enumerate(shares)
    )
    return f"M0 100{''.join(edges)}V100"


def dots(points: Sequence[Sequence[int]]) -> str:
    """A path of zero-length strokes, which round line caps show as dots. The y axis points up."""
    return "".join(f"M{x} {-round(y * FLAT)}h0" for x, y in sorted(map(tuple, points)))


def crosses(points: Sequence[Sequence[int]]) -> str:
    """A path with a cross at each point."""
    return "".join(f"M{x - 11} {-round(y * FLAT) - 11}l22 22m0-22l-22 22" for x, y in points)


def gauge(used: float) -> str:
    """The position on a gauge of a signed share of the tolerance."""
    return length(REACH + used, 2 * REACH)


def length(part: float, whole: float) -> str:
    """A part of a whole, as a CSS percentage."""
    return f"{min(max(part / (whole or 1), 0), 1):.2%}"
