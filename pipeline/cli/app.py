"""The typer app, which turns a user's mistake into a message and an exit status."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from .._utils import progress
from ..errors import SteelyardError
from ..version import VERSION
from .balance import balance
from .check import check
from .compare import compare
from .diff import diff
from .evaluate import evaluate
from .init import init
from .schema import schema
from .serving import apply, predict
from .stage import stage
from .validate import validate

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"steelyard {VERSION}")
        raise typer.Exit


@app.callback()
def steelyard(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn an imbalanced table into a validated, checked and versioned training set.

    Try `steelyard balance data.csv --target label -o balanced.csv`. To learn whether balancing helps at all,
    use `compare`; to version the work with DVC, `init`.

    Exit status: 0 done, 2 wrong usage or settings, 3 invalid data, 4 fidelity check failed, 5 drift,
    6 the model is clearly worse.
    """


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            with progress.shown():
                command(**options)
        except (SteelyardError, MemoryError) as error:
            from ..reports.terminal import printable

            text = str(error) if isinstance(error, SteelyardError) else f"Out of memory. {error}"
            status = getattr(error, "exit_status", 1)
            typer.echo("\n".join(map(printable, f"Error: {text}".split("\n"))), err=True)
            if options.get("as_json"):
                import json

                typer.echo(json.dumps({"error": text, "exit_status": status}))
            raise typer.Exit(status) from None

    return run


for _command in (balance, validate, schema, check, compare, init, stage, apply, predict, evaluate, diff):
    app.command()(_reporting_errors(_command))
