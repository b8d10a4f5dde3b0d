"""`steelyard balance`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Option

from ..settings import Method, Settings
from . import options as o

SAMPLING, SPLIT, WHERE = "Sampling", "Test rows", "Where it runs"


def balance(
    input: o.Input,
    target: o.Target,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Its extension sets the format.")],
    method: Annotated[
        Method | None,
        Option(
            metavar="M",
            help=f"{', '.join(get_args(Method))}. The first is the default.",
            rich_help_panel=SAMPLING,
        ),
    ] = None,
    ratio: Annotated[
        float | None,
        Option(
            metavar="R",
            help="Grow each class to this share of the largest. Default 1.",
            rich_help_panel=SAMPLING,
        ),
    ] = None,
    overlap: Annotated[
        Literal["before", "after", "off"] | None,
        Option(help="When to delete overlapping rows. Default before.", rich_help_panel=SAMPLING),
    ] = None,
    restore: Annotated[
        bool | None,
        Option(help="Keep each column's shape, and the rules. Default on.", rich_help_panel=SAMPLING),
    ] = None,
    enforce: Annotated[
        bool | None, Option(help="Write no table if the check fails. Default on.", rich_help_panel=SAMPLING)
    ] = None,
    seed: o.Seed = None,
    schema: o.Schema = None,
    set_aside: Annotated[
        float | None,
        Option(
            metavar="F",
            help="Move up to this share of rows, if invalid, to OUTPUT.set-aside instead of stopping.",
        ),
    ] = None,
    id: o.Ids = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    integer: o.Integer = None,
    carried: o.Carried = None,
    weight: o.Weight = None,
    group: o.Group = None,
    test_size: Annotated[
        float | None,
        Option(metavar="F", help="First hold out this share, as OUTPUT.test.", rich_help_panel=SPLIT),
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COL", help="Hold out the latest rows by this column.", rich_help_panel=SPLIT),
    ] = None,
    test_table: Annotated[
        Path | None, Option(metavar="FILE", help="Use your own test rows instead.", rich_help_panel=SPLIT)
    ] = None,
    normalized: Annotated[bool | None, Option("--normalized", help="Write numbers min-max scaled.")] = None,
    report: o.Report = None,
    lineage: Annotated[
        Path | None, Option(metavar="FILE", help="Also write where each row came from.")
    ] = None,
    engine: Annotated[
        Literal["local", "dask"] | None,
        Option(help="dask streams Parquet larger than memory, and writes a folder.", rich_help_panel=WHERE),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A dask.distributed cluster to use.", rich_help_panel=WHERE),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Dask processes to start here.", rich_help_panel=WHERE)
    ] = None,
    threads: o.Threads = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    assignments: o.Assignments = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Validate a table, delete overlap, oversample, check the result and write it.

    Real rows come first, unchanged, then synthetic ones. Never score a model on balanced rows: hold some
    out first with `--test-size`.

    `steelyard balance loans.csv --target default -o balanced.csv`

    `steelyard balance loans.csv -t default -o train.parquet --test-size 0.25 --report report.html`
    """
    options = locals()
    auto = o.settings_from(Settings(), options, "balance", ["train"]).oversample.method == "auto"
    unused = ["train"] if auto else ["train", "compare"]
    settings = o.settings_from(Settings().standalone(), options, "balance", unused)
    o.check_report_name(report)
    from ..reports.saving import as_json as dumped
    from ..reports.terminal import printable, summary
    from ..steps.delivery import Outputs, deliver

    facts, written = deliver(
        input, Outputs(output, lineage, report), settings, force, not (report or as_json)
    )
    typer.echo(dumped(facts | {"written": written}) if as_json else summary(facts))
    if written and not as_json:
        typer.echo(f"Wrote {', '.join(map(printable, written))}")
    o.exit_unless(facts["passed"] or not settings.check.enforce, facts)
