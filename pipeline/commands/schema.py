"""`steelyard schema`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..settings import Settings
from . import options as o

UNUSED = ("seed", "schema", "split", "clean", "oversample", "check", "release", "train", "compare")


def schema(
    input: o.Input,
    target: o.Target,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The YAML file to write.")],
    id: o.Ids = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    integer: o.Integer = None,
    carried: o.Carried = None,
    weight: o.Weight = None,
    group: o.Group = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    assignments: o.Assignments = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Draft a pandera schema: types, gaps, categories, and bounds loose enough for fresh rows.

    `steelyard schema loans.csv --target default -o schemas/loans.yaml`
    """
    settings = o.settings_from(Settings(), locals(), "schema", UNUSED, but=["time"])
    from ..blocks.engines import engine_for
    from ..reports.saving import as_json as dumped
    from ..reports.saving import write_text
    from ..reports.terminal import printable, roles
    from ..steps.validate import drafted, validate
    from ..tables.files.atomic import guard, replacing

    guard(output, [input], force)
    with engine_for(settings.run, [input]) as engine, replacing(output, force) as new:
        data = validate(input, settings, None, engine)
        write_text(drafted(data), new)
    done = printable(f"Wrote {output}. Read it, and tighten what you know better.")
    typer.echo(
        dumped({"roles": data.roles, "written": [output]})
        if as_json
        else "\n".join([*roles(data.roles), "", done])
    )
