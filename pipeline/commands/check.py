"""`steelyard check`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from ..settings import Settings
from . import options as o

UNUSED = ("seed", "schema", "split", "clean", "oversample", "enforce", "release", "train", "compare")


def check(
    original: Annotated[Path, Argument(metavar="ORIGINAL", help="The table before balancing.")],
    balanced: Annotated[Path, Argument(metavar="BALANCED", help="The table after it, in the same units.")],
    target: o.Target,
    id: o.Ids = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    carried: o.Carried = None,
    weight: o.Weight = None,
    group: o.Group = None,
    report: o.Report = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    assignments: o.Assignments = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Judge whether any tool's balanced table kept the class centres, variances, distributions and rules.

    `steelyard check loans.csv smoted.csv --target default`

    `steelyard check loans.csv smoted.csv -t default -S variance_tolerance=0.2`
    """
    settings = o.settings_from(Settings(), locals(), "check", UNUSED, but=["learn_rules"])
    o.check_report_name(report)
    from ..blocks.engines import engine_for
    from ..reports.facts import report_on_other
    from ..reports.saving import as_json as dumped
    from ..reports.saving import write_report
    from ..reports.terminal import summary
    from ..steps.check_other import check_other
    from ..steps.validate import validate
    from ..tables.files.atomic import guard, replacing

    if report:
        guard(report, [original, balanced], force)
    with engine_for(settings.run, [original, balanced]) as engine:
        other = check_other(validate(original, settings, None, engine), balanced, settings)
        facts = report_on_other(other, brief=not (report or as_json))
        if report:
            with replacing(report, force) as new:
                write_report(facts, other, new)
    typer.echo(dumped(facts) if as_json else summary(facts))
    o.exit_unless(facts["passed"], facts)
