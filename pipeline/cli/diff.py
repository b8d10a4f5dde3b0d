"""`steelyard diff`."""

from typing import Annotated, Any

import typer
from typer import Option

from .._utils.atomic import to_json
from ..errors import DriftError
from ..reports.writing import check_report_name, write_report
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_argument


@o.with_options(
    *o.READING,
    "id",
    "categorical",
    "carried",
    "group",
    "entity",
    "time",
    "engine",
    "scheduler",
    "workers",
    "threads",
)
def diff(
    reference: Annotated[PathOrUrl, path_argument("REFERENCE", "The earlier table, or a release folder.")],
    new: Annotated[PathOrUrl, path_argument("NEW", "The later table, or a release folder.")],
    target: Annotated[
        str | None, Option("--target", "-t", metavar="COL", help="The column that holds the class, if any.")
    ] = None,
    report: o.ReportFile = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Name the columns that have drifted, worst first, and say how. The exit status is 5 if any has.

    Only the rows that are new since the reference are judged. A release stands for its whole input, and
    knows its target and columns.

    `steelyard diff artifacts/release next-month.csv`

    `steelyard diff may.csv june.csv --target default --report drift.html`
    """
    settings = o.settings_from(Settings(), locals(), "diff", ())
    check_report_name(report)
    from .._utils.atomic import atomic_write, check_output
    from ..blocks.engines import engine_for
    from ..releases.comparing import compare_sides, open_side
    from ..reports.drift import format_drift, render_drift

    if report:
        check_output(report, [reference, new], force)
    with engine_for(settings.run, [reference, new]) as engine:
        drift, results = compare_sides(open_side(reference), open_side(new), settings, engine)
    if report:
        with atomic_write(report, force) as path:
            write_report(results, lambda: render_drift(results, drift), path, "drift")
    typer.echo(to_json(results) if as_json else format_drift(results))
    if results["drifted"]:
        raise typer.Exit(DriftError.exit_status)
