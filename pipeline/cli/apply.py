"""`steelyard apply`."""

from typing import Annotated, Any

import typer
from typer import Option

from .._utils.json import to_json
from . import options as o
from .paths import PathOrUrl, path_argument
from .serving import OPTIONS, SchemaOverride, format_served, serve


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
    report = serve(loaded.serve, loaded._profiled, [release, input], output, options)
    typer.echo(to_json({"release": loaded.id, **report}) if as_json else format_served(report))
