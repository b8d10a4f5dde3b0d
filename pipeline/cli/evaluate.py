"""`steelyard evaluate`."""

from typing import Annotated, Any

import typer
from typer import Option

from .._utils.atomic import to_json
from ..reports.writing import check_report_name
from . import options as o
from .options import PathOrUrl, path_argument, path_option

CLEARLY_WORSE = 6  # the exit status


@o.with_options(*o.READING, "set_aside")
def evaluate(
    model: Annotated[PathOrUrl, path_argument("MODEL", "The train stage's folder, or a model file.")],
    table: Annotated[PathOrUrl, path_argument("TABLE", "Raw rows with their labels.")],
    against: Annotated[PathOrUrl | None, path_option(help="Another model to score on the same rows.")] = None,
    by: Annotated[str | None, Option(metavar="COL", help="Also score each segment of this column.")] = None,
    metric: Annotated[
        str | None, Option(metavar="OBJECTIVE", help="Judge by this, and not by MODEL's own objective.")
    ] = None,
    label_delay: Annotated[
        str | None,
        Option(
            metavar="SPAN",
            help="Leave out the newest rows, such as 30d; 0 for none. Default: as in training.",
        ),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Allow a model that holds code, which loading runs.")
    ] = False,
    report: o.ReportFile = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Score a saved model on labelled rows, with 95% intervals.

    Rows that either model was trained on are left out. The exit status is 6 if MODEL is clearly worse than
    `--against` by its own objective.

    `steelyard evaluate artifacts/train june.csv --by channel`

    `steelyard evaluate artifacts/train payments.csv --against live.skops --report summary.md`
    """
    check_report_name(report)
    from .._utils.atomic import check_output
    from ..api.evaluate import evaluate as evaluate_model

    if report:
        check_output(report, [path for path in (model, table, against) if path], force)
    given = {name: value for name, value in shared.items() if value is not None}
    found = evaluate_model(
        model, table, against, by, metric=metric, label_delay=label_delay, trust=trust, **given
    )
    if report:
        found.save_report(report)
    typer.echo(to_json(found.report) if as_json else repr(found))
    if found.worse:
        raise typer.Exit(CLEARLY_WORSE)
