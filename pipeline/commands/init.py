"""`steelyard init`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..settings import Settings
from . import options as o


def init(
    input: o.Input,
    target: o.Target,
    train: Annotated[
        bool, Option("--train", help="Add a stage that scores a model, so that sweeps show scores.")
    ] = False,
    schema: Annotated[
        str | None, Option(metavar="FILE", help="Your own pandera schema, instead of a drafted one.")
    ] = None,
    id: o.Ids = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    integer: o.Integer = None,
    carried: o.Carried = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Hold out the latest rows by this column.")
    ] = None,
    test_table: Annotated[Path | None, Option(metavar="FILE", help="Use your own test rows instead.")] = None,
    encoding: o.Encoding = None,
    header: o.Header = None,
    assignments: o.Assignments = None,
    as_json: o.AsJson = False,
) -> None:
    """Add the stages, their settings and a drafted schema to the git repository at hand.

    It sets DVC up if needed, and only appends to an existing dvc.yaml or params.yaml. Then `dvc repro` makes
    the release, which is the one dep that your own training stage needs. Run it again with `--train` to add
    scores later.

    `steelyard init data/loans.csv --target default --train`

    `steelyard init clicks/ -t clicked --id click_id -S engine=dask -S ratio=0.1`
    """
    settings = o.settings_from(Settings(), locals(), "init", [] if train else ["train"])
    import shlex

    from ..joining.planning import plan
    from ..joining.repository import change
    from ..reports.saving import as_json as dumped
    from ..reports.terminal import printable, roles

    joining = plan(settings, train)
    change(joining.texts)
    layout, written = joining.layout, list(map(str, joining.texts))
    stages, release = [layout.prefix + name for name in joining.stages], f"{layout.artifacts}/release"
    if as_json:
        typer.echo(dumped({"roles": joining.roles, "stages": stages, "release": release, "written": written}))
        return
    sweep = f"-S {layout.param('oversample.ratio')}=0.5"
    lines = [
        *roles(joining.roles),
        "",
        f"Wrote {', '.join(written)}",
        f"Stages: {', '.join(stages)}",
        "",
        "Next:",
        "  dvc repro",
        f"  git add {shlex.join(['dvc.lock', *written, *map(str, joining.uncommitted)])} && git commit",
        f"  dvc exp run {sweep} && dvc exp show",
        f"Your training stage needs one dep: {release}",
    ]
    if pointers := [name for name in written if name.endswith(".dvc")]:
        lines.append(f"Git ignores your data, so DVC now tracks it for experiments: {', '.join(pointers)}")
    if not train:
        lines.append("For model scores in sweeps, run this command again with --train.")
    typer.echo("\n".join(map(printable, lines)).lstrip("\n"))
