"""`steelyard apply`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from . import options as o


def apply(
    release: Annotated[
        Path, Argument(metavar="RELEASE", help="A release folder, such as artifacts/release.")
    ],
    input: o.Input,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Its extension sets the format.")],
    schema: Annotated[
        str | None,
        Option(metavar="FILE", help="Use this schema, its category lists too, instead of the release's."),
    ] = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Validate new rows, and give them the columns, types and scaling of a release's training rows.

    They need no label and no IDs. Rows keep their order. Categories and values that training never saw are
    reported and kept. The file is read as the training table was: by its encoding, header and numbers.

    `steelyard apply artifacts/release new.csv -o ready.parquet`
    """
    from ..errors import SettingsError, listing
    from ..releases.applying import in_words
    from ..releases.loading import load_release
    from ..reports.saving import as_json as dumped
    from ..reports.terminal import printable
    from ..tables.files.atomic import guard, replacing
    from ..tables.files.write import check_format, write_table
    from ..tables.schemas.load import schema_file

    check_format(output)
    guard(output, filter(None, (release, input, schema_file(schema) if schema else None)), force)
    if output.is_dir():
        raise SettingsError(f"{output} is a folder. Choose another output.")
    loaded = load_release(release)
    result = loaded.apply(input, schema, encoding=encoding, header=header)
    with replacing(output, force) as new:
        write_table(result.table, new)
    report = result.report
    if as_json:
        typer.echo(dumped({"release": loaded.id, **report, "written": [output]}))
        return
    lines = [*map(in_words, report["findings"]), *report["notes"]]
    if report["ignored"]:
        lines.append(f"Left out, as training lacks them: {listing(report['ignored'])}.")
    typer.echo("\n".join(map(printable, [*lines, f"Wrote {report['rows']:,} rows to {output}."])))
