"""`steelyard compare`."""

from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Option

from ..params import load_yaml, read_params
from ..settings import Metric, Model, Settings, parse
from ..stages.graph import NAMESPACE
from . import options as o

PARAMS = Path("params.yaml")
UNUSED = ("enforce", "release", "model", "scheduler", "workers")


def compare(
    input: o.Input,
    target: o.Target,
    params: Annotated[
        Path | None,
        Option(metavar="FILE", help="Settings, with the grid of candidates. Default: params.yaml, if here."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model", metavar="M", help=f"{', '.join(get_args(Model))}. Default forest; repeat to average."
        ),
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Default 5; fewer if a class is small.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Times the folds are drawn. Default 2.")] = None,
    metric: Annotated[
        Metric | None, Option(metavar="M", help=f"{', '.join(get_args(Metric))}. The first is the default.")
    ] = None,
    seed: o.Seed = None,
    schema: o.Schema = None,
    id: o.Ids = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    integer: o.Integer = None,
    carried: o.Carried = None,
    weight: o.Weight = None,
    group: o.Group = None,
    threads: o.Threads = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    assignments: o.Assignments = None,
    as_json: o.AsJson = False,
) -> None:
    """Find out which balancing helps, if any, by cross-validation that balances inside each fold.

    No balancing, class weights and a tuned threshold always take part.

    `steelyard compare loans.csv --target default --model forest --model svm`

    `steelyard compare loans.csv -t default -S "grid={method: [smote, kernel], ratio: [0.5, 1]}"`
    """
    settings = o.settings_from(params or _at_hand(input), locals(), "compare", UNUSED)
    from ..reports.ranking import ranking
    from ..reports.saving import as_json as dumped
    from ..training import comparison
    from ..training.standings import standings

    facts = standings(comparison.compare(input, settings))
    typer.echo(dumped(facts) if as_json else ranking(facts))


def _at_hand(table: Path) -> Settings:
    """All of params.yaml if it is about this table, and else only its compare section."""
    tree = load_yaml(PARAMS, str(PARAMS)) if PARAMS.is_file() else None
    tree = tree.get(NAMESPACE, tree) if isinstance(tree, dict) else None
    match tree:
        case {"validate": {"input": str(path)}} if Path(path).resolve() == table.resolve():
            return read_params(PARAMS)
        case {"compare": dict(section)}:
            return parse({"compare": section}, str(PARAMS)).standalone()
    return Settings().standalone()
