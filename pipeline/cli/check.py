"""`steelyard check`."""

from typing import Annotated, Any

import typer

from .._utils.atomic import to_json
from ..reports.writing import check_report_name, write_report
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_argument

UNUSED = ("seed", "schema", "split", "clean", "oversample", "enforce", "release", "train", "compare")


@o.with_options("assignments", *o.READING, *o.ROLES)
def check(
    original: Annotated[PathOrUrl, path_argument("ORIGINAL", "The table before balancing.")],
    balanced: Annotated[PathOrUrl, path_argument("BALANCED", "The table after it, in the same units.")],
    target: o.Target,
    report: o.ReportFile = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Judge whether any tool's balanced table kept the class centres, variances, distributions and rules.

    `steelyard check loans.csv smoted.csv --target default`

    `steelyard check loans.csv smoted.csv -t default -S variance_tolerance=0.2`
    """
    settings = o.settings_from(Settings(), locals(), "check", UNUSED, but=["learn_rules"])
    check_report_name(report)
    from .._utils.atomic import atomic_write, check_output
    from ..blocks.engines import engine_for
    from ..reports.page import render
    from ..reports.report import external_report
    from ..reports.summary import format_summary
    from ..reports.views import views_of
    from ..steps.check import check_external
    from ..steps.validate import validate

    if report:
        check_output(report, [original, balanced], force)
    with engine_for(settings.run, [original, balanced]) as engine:
        other = check_external(validate(original, settings, None, engine), balanced, settings)
        results = external_report(other, brief=not (report or as_json))
        if report:
            with atomic_write(report, force) as new:
                write_report(results, lambda: render(results, views_of(other)), new)
    typer.echo(to_json(results) if as_json else format_summary(results))
    o.exit_unless(results["passed"], results)
