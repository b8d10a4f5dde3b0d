"""`steelyard schema`."""

from typing import Annotated, Any

import typer

from .._utils.atomic import to_json, write_text
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_option

UNUSED = ("seed", "schema", "split", "clean", "oversample", "check", "release", "train", "compare")


@o.with_options("assignments", *o.READING, *o.ROLES)
def schema(
    input: o.InputFile,
    target: o.Target,
    output: Annotated[PathOrUrl, path_option("--output", "-o", help="The YAML file to write.")],
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Draft a pandera schema: types, missing values, categories, and bounds loose enough for fresh rows.

    `steelyard schema loans.csv --target default -o schemas/loans.yaml`
    """
    settings = o.settings_from(Settings(), locals(), "schema", UNUSED, but=["time"])
    from .._utils.atomic import atomic_write, check_output
    from ..blocks.engines import engine_for
    from ..reports.terminal import format_roles, printable
    from ..steps.draft_schema import draft_for
    from ..steps.validate import validate

    check_output(output, [input], force)
    with engine_for(settings.run, [input]) as engine, atomic_write(output, force) as new:
        data = validate(input, settings, None, engine)
        write_text(draft_for(data), new)
    done = printable(f"Wrote {output}. Read it, and tighten what you know better.")
    typer.echo(
        to_json({"roles": data.roles, "written": [output]})
        if as_json
        else "\n".join([*format_roles(data.roles), "", done])
    )
