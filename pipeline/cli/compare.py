"""`steelyard compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .._utils.json import to_json
from . import options as o

UNUSED = ("enforce", "release", "model", "scheduler", "workers")


@o.with_options(
    *o.SETTING_OPTIONS["Cross-validation"], "seed", "schema", "threads", "assignments", *o.READING, *o.ROLES
)
def compare(
    input: o.InputFile,
    target: o.Target,
    params: Annotated[
        Path | None,
        Option(metavar="FILE", help="Settings, with the grid of candidates. Default: params.yaml, if here."),
    ] = None,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Find out which balancing helps, if any, by cross-validation that balances inside each fold.

    No balancing, class weights and a tuned threshold always take part.

    `steelyard compare loans.csv --target default --model forest --model svm`

    `steelyard compare loans.csv -t default -S "grid={method: [smote, kernel], ratio: [0.5, 1]}"`
    """
    options = dict(locals())
    from ..dvc.params import read_params, settings_for_table
    from ..reports.leaderboard import format_leaderboard
    from ..selection.cross_validation import cross_validate
    from ..selection.leaderboard import leaderboard
    from ..steps.run import Run
    from ..steps.validate import schema_of

    settings = o.settings_from(
        read_params(params) if params else settings_for_table(input), options, "compare", UNUSED
    )
    results = leaderboard(cross_validate(Run(settings, input, schema_of(settings))))
    typer.echo(to_json(results) if as_json else format_leaderboard(results))
