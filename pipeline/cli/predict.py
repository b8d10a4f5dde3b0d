"""`steelyard predict`."""

from typing import Annotated, Any

import typer
from typer import Option

from .._utils.json import to_json
from . import options as o
from .paths import PathOrUrl, path_argument
from .serving import OPTIONS, SchemaOverride, format_served, serve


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
