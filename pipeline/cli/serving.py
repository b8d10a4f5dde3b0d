"""`steelyard apply` and `steelyard predict`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from .._utils.atomic import to_json
from .._utils.locations import Location
from ..errors import listing
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_argument

if TYPE_CHECKING:
    from ..steps.apply_blocks import Work
    from ..steps.layout import TrainingLayout

# What `steelyard apply` and `steelyard predict` share: their options, output files and summary.

SchemaOverride = Annotated[
    str | None,
    Option(metavar="FILE", help="Use this schema, its category lists too, instead of the stored one."),
]
ENGINE = tuple(o.SETTING_OPTIONS["Where it runs"])
OPTIONS = (*o.READING, "set_aside", *ENGINE)


def serve(
    work: "Work", like: "TrainingLayout", inputs: list[Location], output: Location, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Write what `work` makes of the last input, and any rows set aside, as one transaction."""
    from ..steps.apply import ApplyOptions
    from .outputs import serve_to_files

    shared = options["shared"]
    run = Settings().changed(**{name: shared[name] for name in ENGINE if shared[name] is not None}).run
    asked = ApplyOptions(
        options["schema"],
        shared["encoding"],
        shared["header"],
        shared["set_aside"] or 0.0,
        options.get("keep_ids", True),
    )
    return serve_to_files(work, like, asked, inputs, output, run, options["force"])


def format_served(report: Mapping[str, Any]) -> str:
    """The findings and notes, and what was written."""
    from ..reports.drift import drift_lines
    from ..reports.terminal import printable
    from ..steps.apply import describe_finding

    lines = [*map(describe_finding, report["findings"]), *report["notes"]]
    if report["drift"]:
        lines += ["These rows have drifted from the training rows:", *drift_lines(report["drift"])]
    if report["ignored"]:
        lines.append(f"Left out, as training lacks them: {listing(report['ignored'])}.")
    output, *aside = report["written"]
    lines.append(
        f"Wrote {report['rows']:,} rows to {output}"
        + "".join(f", and {report['set_aside']:,} to {path}" for path in aside)
        + "."
    )
    return "\n".join(map(printable, lines))


@o.with_options(*OPTIONS)
def apply(
    release: Annotated[PathOrUrl, path_argument("RELEASE", "A release folder, such as artifacts/release.")],
    input: o.InputFile,
    output: o.OutputFile,
    schema: SchemaOverride = None,
    keep_ids: Annotated[bool, Option("--keep-ids", help="Keep the ID columns.")] = False,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Validate new rows, and give them the columns, types and scaling of a release's training rows.

    They need no label and no IDs. Rows keep their order. Categories and values that training never saw are
    reported and kept. The file is read as the training table was: by its encoding, header and numbers.

    `steelyard apply artifacts/release new.csv -o ready.parquet`
    """
    options = dict(locals())
    from ..releases.loading import load_release

    loaded = load_release(release)
    report = serve(loaded.serve, loaded.profiled_layout, [release, input], output, options)
    typer.echo(to_json({"release": loaded.id, **report}) if as_json else format_served(report))


@o.with_options(*OPTIONS)
def predict(
    model: Annotated[PathOrUrl, path_argument("MODEL", "The train stage's folder, or a model file.")],
    input: o.InputFile,
    output: o.OutputFile,
    schema: SchemaOverride = None,
    trust: Annotated[
        bool, Option("--trust", help="Allow a model that holds code, which loading runs.")
    ] = False,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Take raw rows to their IDs, decisions and probabilities.

    Rows are validated and scaled as the training rows were, and keep their order. Probabilities are at the
    real prevalence: `probability` is the positive class's, and more than two classes get a column each.
    The column `unusual` names a row's values that training never saw.

    `steelyard predict artifacts/train new.csv -o predictions.csv`
    """
    options = dict(locals())
    from ..modeling.predictor import load_model

    loaded = load_model(model, trust=trust)
    report = serve(loaded.serve, loaded.layout, [model, input], output, options)
    typer.echo(to_json(report) if as_json else format_served(report))
