"""`steelyard apply`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .._utils.json import to_json
from . import options as o


@o.with_options(*o.READING)
def apply(
    release: Annotated[
        Path, Argument(metavar="RELEASE", help="A release folder, such as artifacts/release.")
    ],
    input: o.InputFile,
    output: o.OutputFile,
    schema: Annotated[
        str | None,
        Option(metavar="FILE", help="Use this schema, its category lists too, instead of the release's."),
    ] = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Validate new rows, and give them the columns, types and scaling of a release's training rows.

    They need no label and no IDs. Rows keep their order. Categories and values that training never saw are
    reported and kept. The file is read as the training table was: by its encoding, header and numbers.

    `steelyard apply artifacts/release new.csv -o ready.parquet`
    """
    from .._utils.atomic import atomic_write, check_output
    from ..errors import SettingsError, listing
    from ..io.write import check_format, write_table
    from ..releases.applying import describe_finding
    from ..releases.loading import load_release
    from ..reports.terminal import printable
    from ..validation.schemas.load import schema_file

    check_format(output)
    check_output(output, filter(None, (release, input, schema_file(schema) if schema else None)), force)
    if output.is_dir():
        raise SettingsError(f"{output} is a folder. Choose another output.")
    loaded = load_release(release)
    result = loaded.apply(input, schema, **shared)
    with atomic_write(output, force) as new:
        write_table(result.table, new)
    report = result.report
    if as_json:
        typer.echo(to_json({"release": loaded.id, **report, "written": [output]}))
        return
    lines = [*map(describe_finding, report["findings"]), *report["notes"]]
    if report["ignored"]:
        lines.append(f"Left out, as training lacks them: {listing(report['ignored'])}.")
    typer.echo("\n".join(map(printable, [*lines, f"Wrote {report['rows']:,} rows to {output}."])))
