"""Compare ways of balancing by cross-validation, and choose one for `method: auto`."""

from ..steps.run import Run


def choose_method(run: Run) -> Run:
    """Settle `method: auto` for a run that has not oversampled yet. Other methods load no model library."""
    if run.settings.oversample.method == "auto":
        from .auto import choose

        run.choice = choose(run)
    return run
