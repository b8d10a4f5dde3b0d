"""How much of a tolerance a change takes up."""

TINY = 1e-300  # stands for a tolerance of 0


def tolerance_used(change: float, allowed: float) -> float:
    """The change as a signed share of the change that is allowed. Beyond 1 in either direction, it fails."""
    return change / max(allowed, TINY)
