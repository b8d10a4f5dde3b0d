"""`steelyard balance`."""

from typing import Annotated, Any

import typer

from .._utils.atomic import to_json
from ..reports.writing import check_report_name
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_option

OWN_OPTIONS = [
    name for panel in ("Sampling", "Test rows", "Where it runs", None) for name in o.SETTING_OPTIONS[panel]
]


@o.with_options(*OWN_OPTIONS, *o.ROLES)
def balance(
    input: o.InputFile,
    target: o.Target,
    output: o.OutputFile,
    report: o.ReportFile = None,
    lineage: Annotated[PathOrUrl | None, path_option(help="Also write where each row came from.")] = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Validate a table, delete overlap, oversample, check the result and write it.

    Real rows come first, unchanged, then synthetic ones, unless you `--shuffle` them. Never score a model on
    balanced rows: hold some out first with `--test-size`. They go to OUTPUT.test, and likewise
    OUTPUT.validation and OUTPUT.set-aside.

    `steelyard balance loans.csv --target default -o balanced.csv`

    `steelyard balance loans.csv -t default -o train.parquet --test-size 0.25 --report report.html`
    """
    options = locals()
    auto = o.settings_from(Settings(), options, "balance", ["train"]).oversample.method == "auto"
    unused = ["train"] if auto else ["train", "compare"]
    settings = o.settings_from(Settings().standalone(), options, "balance", unused)
    check_report_name(report)
    from ..reports.summary import format_summary
    from ..reports.terminal import printable
    from .outputs import Outputs, balance_to_files

    results, written = balance_to_files(
        input, Outputs(output, lineage, report), settings, force, not (report or as_json)
    )
    typer.echo(to_json(results | {"written": written}) if as_json else format_summary(results))
    if written and not as_json:
        typer.echo(f"Wrote {', '.join(map(printable, written))}")
    o.exit_unless(results["passed"] or not settings.check.enforce, results)
