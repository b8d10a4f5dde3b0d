"""`steelyard compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .._utils.atomic import check_output, to_json
from ..errors import SettingsError
from ..reports.writing import check_report_name, write_report
from . import options as o

UNUSED = ("enforce", "release", "model", "refit", "scheduler", "workers")


@o.with_options(
    *o.SETTING_OPTIONS["Cross-validation"],
    "model_params",
    "time",
    "test_from",
    "gap",
    "label_delay",
    "validation_size",
    "seed",
    "schema",
    "threads",
    "assignments",
    *o.READING,
    *o.ROLES,
)
def compare(
    input: o.InputFile,
    target: o.Target,
    params: Annotated[
        o.PathOrUrl | None,
        o.path_option(help="Settings, with the grid of candidates. Default: params.yaml, if here."),
    ] = None,
    report: o.ReportFile = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Find out which balancing helps, if any, by cross-validation that balances inside each fold.

    No balancing, class weights and a tuned threshold always take part. If INPUT is the output of a DVC
    stage that has not run yet, that stage is run first.

    `steelyard compare loans.csv --target default --model lightgbm --metric cost:20 --time opened`

    `steelyard compare loans.csv -t default -S "grid={method: [smote, kernel], ratio: [0.5, 1]}"`
    """
    options = dict(locals())
    from ..dvc.init.repository import reproduce
    from ..dvc.params import read_params, settings_for_table
    from ..reports.leaderboard import format_leaderboard, render_leaderboard
    from ..selection.cross_validation import cross_validate
    from ..selection.leaderboard import leaderboard
    from ..steps.run import Run
    from ..steps.validate import schema_of

    if params is not None and not isinstance(params, Path):
        raise SettingsError(f"The settings {params} must be a local file. Download it.")
    settings = o.settings_from(
        read_params(params) if params else settings_for_table(input), options, "compare", UNUSED
    )
    if report:
        check_report_name(report)
        check_output(report, [input], force)
    if isinstance(input, Path) and not input.exists():
        reproduce(input)
    results = leaderboard(cross_validate(Run(settings, input, schema_of(settings))))
    if report:
        write_report(results, lambda: render_leaderboard(str(input), results), report, "comparison")
    typer.echo(to_json(results) if as_json else format_leaderboard(results))
