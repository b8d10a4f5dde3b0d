"""`steelyard validate`."""

from typing import Annotated, Any

import typer
from typer import Option

from .._utils.atomic import to_json
from ..settings import Settings
from . import options as o
from .options import PathOrUrl, path_option


@o.with_options(*o.READING)
def validate(
    input: o.InputFile,
    schema: Annotated[str, Option(metavar="FILE", help="pandera schema: YAML, module:Name or file.py:Name.")],
    failures: Annotated[PathOrUrl | None, path_option(help="Write every failure to this table.")] = None,
    force: o.Force = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Check a table against a schema, and list the failures with their column, row, value and rule.

    `steelyard validate loans.csv --schema schemas/loans.yaml --failures failures.csv`
    """
    settings = Settings().changed(encoding=shared["encoding"], header=shared["header"] is not False)
    from .._utils.atomic import atomic_write, check_output
    from .._utils.user_code import file_behind
    from ..errors import DataError
    from ..io.open_table import open_table
    from ..io.write import check_format, write_for_spreadsheet
    from ..reports.report import failure_section
    from ..reports.terminal import printable
    from ..steps.validate import reading_of
    from ..validation.schemas.load import load_schema
    from ..validation.table_checks import find_failures, raise_if_invalid

    if failures:
        check_format(failures)
        check_output(failures, filter(None, (input, file_behind(schema))), force)
    rules = load_schema(schema)
    table, unread = open_table(input, reading_of(settings), rules.kinds)
    found = find_failures(table, unread, rules)[0]
    if failures:
        with atomic_write(failures, force) as new:
            write_for_spreadsheet(found.assign(row=found["row"] + 1), new)
    if as_json:
        typer.echo(to_json({"valid": not len(found), "rows": len(table), "failures": failure_section(found)}))
        raise typer.Exit(DataError.exit_status if len(found) else 0)
    raise_if_invalid(
        found, str(input), f"They are all in {failures}." if failures else "Fix the table or the schema."
    )
    typer.echo(printable(f"All {len(table):,} rows of {input} pass {schema}."))
