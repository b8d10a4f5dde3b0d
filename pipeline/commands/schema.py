"""`steelyard schema`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..settings import Settings
from . import options as o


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
    assignments: o.Assignments = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Draft a pandera schema: types, gaps, categories, and bounds loose enough for fresh rows.

    `steelyard schema loans.csv --target default -o schemas/loans.yaml`
    """
    settings = o.settings_from(Settings(), locals())
    from ..blocks.engines import engine_for
    from ..reports.saving import as_json as dumped
    from ..reports.saving import write_text
    from ..reports.terminal import printable, roles
    from ..steps.validate import drafted, validate
    from ..tables.files.atomic import guard

    guard(output, [input], force)
    with engine_for(settings.run) as engine:
        data = validate(input, settings, None, engine)
        write_text(drafted(data), output)
    done = printable(f"Wrote {output}. Read it, and tighten what you know better.")
    typer.echo(
        dumped({"roles": data.roles, "written": [output]})
        if as_json
        else "\n".join([*roles(data.roles), "", done])
    )
