"""`steelyard validate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..settings import Settings
from . import options as o


def validate(
    input: o.Input,
    schema: Annotated[str, Option(metavar="FILE", help="pandera schema: YAML, module:Name or file.py:Name.")],
    failures: Annotated[
        Path | None, Option(metavar="FILE", help="Write every failure to this table.")
    ] = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
) -> None:
    """Check a table against a schema, and list the failures with their column, row, value and rule.

    `steelyard validate loans.csv --schema schemas/loans.yaml --failures failures.csv`
    """
    settings = Settings().changed(encoding=encoding, header=header is not False)
    from ..errors import DataError
    from ..reports.facts import failure_facts
    from ..reports.saving import as_json as dumped
    from ..reports.terminal import printable
    from ..steps.validate import examine, reading_of, refuse
    from ..tables.files.atomic import guard, replacing
    from ..tables.files.write import check_format, write_for_people
    from ..tables.opening import open_table
    from ..tables.schemas.load import load_schema, schema_file

    if failures:
        check_format(failures)
        guard(failures, filter(None, (input, schema_file(schema))), force)
    rules = load_schema(schema)
    table, unread = open_table(input, reading_of(settings), rules.kinds)
    found = examine(table, unread, rules)[0]
    if failures:
        with replacing(failures, force) as new:
            write_for_people(found.assign(row=found["row"] + 1), new)
    if as_json:
        typer.echo(dumped({"valid": not len(found), "rows": len(table), "failures": failure_facts(found)}))
        raise typer.Exit(DataError.exit_status if len(found) else 0)
    refuse(found, str(input), f"They are all in {failures}." if failures else "Mend the table or the schema.")
    typer.echo(printable(f"All {len(table):,} rows of {input} pass {schema}."))
