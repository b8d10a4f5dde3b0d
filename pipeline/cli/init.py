"""`steelyard init`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
from typer import Option

from .._utils.atomic import to_json
from ..settings import Settings
from . import options as o

WIDTH = 110  # of the lines that list columns


@o.with_options(
    "schema",
    "reference",
    *o.SETTING_OPTIONS["Test rows"],
    *o.SETTING_OPTIONS["Training"],
    "metric",
    "assignments",
    *o.READING,
    *o.ROLES,
)
def init(
    input: o.InputFile,
    target: o.Target,
    train: Annotated[
        bool, Option("--train", help="Add a stage that scores a model, so that sweeps show scores.")
    ] = False,
    as_json: o.AsJson = False,
    **shared: Any,
) -> None:
    """Add the stages, their settings and a drafted schema to the git repository at hand.

    It guesses each column's role and the time column once, and writes them to params.yaml. It sets DVC up if
    needed, and only appends to an existing dvc.yaml or params.yaml. Then `dvc repro` makes the release, which
    is the one dep that your own training stage needs. Run it again with `--train` to add scores later.

    `steelyard init data/loans.csv --target default --train`

    `steelyard init clicks/ -t clicked --id click_id -S engine=dask -S ratio=0.1`
    """
    train = train or bool(shared["model"] or shared["threshold"])
    settings = _consistent(o.settings_from(Settings(), locals(), "init", [] if train else ["train"]), train)
    import shlex

    from ..dvc.init.planning import plan_init
    from ..dvc.init.repository import apply_changes
    from ..reports.terminal import printable

    plan = plan_init(settings, train)
    apply_changes(plan.texts)
    layout = plan.layout
    written = list(map(str, plan.texts))
    stages = [layout.prefix + name for name in plan.stages]
    release = f"{layout.artifacts}/release"
    entity = plan.settings.validate.entity or ()
    time = plan.settings.split.time
    if as_json:
        guesses = {"roles": plan.roles, "entity": entity, "time": time, "notes": plan.notes}
        typer.echo(to_json(guesses | {"stages": stages, "release": release, "written": written}))
        return
    sweep = f"-S {layout.param('oversample.ratio')}=0.5"
    lines = [
        *_role_lines(plan.roles, entity, time),
        *(f"Note: {note}" for note in plan.notes),
        "",
        f"Wrote {', '.join(written)}",
        f"Stages: {', '.join(stages)}",
        "",
        "Next:",
        "  dvc repro",
        f"  git add {shlex.join(['dvc.lock', *written, *map(str, plan.uncommitted)])} && git commit",
        f"  dvc exp run {sweep} && dvc exp show",
        f"Your training stage needs one dep: {release}",
    ]
    if pointers := [name for name in written if name.endswith(".dvc")]:
        lines.append(f"Git ignores your data, so DVC now tracks it for experiments: {', '.join(pointers)}")
    if plan.waiting:
        lines.append(
            f"The table is not there yet, so no schema was drafted. After `dvc repro {plan.waiting}`, draft "
            "one in schemas/ with `steelyard schema`, and name it in params.yaml."
        )
    if not train:
        lines.append("For model scores in sweeps, run this command again with --train.")
    typer.echo("\n".join(map(printable, lines)).lstrip("\n"))


def _role_lines(roles: Mapping[Any, str], entity: Sequence[Any], time: Any) -> list[str]:
    """Name every column under its role, as this is the one time that they are guessed."""
    named = {role: [name for name in roles if roles[name] == role] for role in sorted(set(roles.values()))}
    named |= {"entity": list(entity), "time": [] if time is None else [time]}
    lines: list[str] = []
    for role, names in named.items():
        for place, name in enumerate(names):
            cell = repr(name) + "," * (place < len(names) - 1)
            if place and len(lines[-1]) + len(cell) < WIDTH:
                lines[-1] += f" {cell}"
            else:
                heading = "" if place else f"{role}:"
                lines.append(f"{heading:<13}{cell}")
    return lines


def _consistent(settings: Settings, train: bool) -> Settings:
    """Give compare and the train stage one model and one objective, unless told otherwise."""
    given = settings.flat()
    default = Settings().flat()
    wanted = {"models": given["model"]}
    if ":" in str(given["threshold"]):
        wanted["metric"] = given["threshold"]
    if train and ":" in given["metric"]:
        wanted["threshold"] = given["metric"]
    return settings.changed(**{name: value for name, value in wanted.items() if given[name] == default[name]})
