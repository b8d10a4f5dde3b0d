"""`steelyard stage`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from .._utils.locations import as_location
from ..errors import SettingsError

StageName = Literal["validate", "split", "normalize", "clean", "oversample", "check", "release", "train"]


def stage(
    name: Annotated[StageName, Argument(help="The stages, in the order that they run.")],
    artifacts: Annotated[
        str, Option(metavar="FOLDER", help="Where each stage has its folder.")
    ] = "artifacts",
) -> None:
    """Run one stage with the settings in params.yaml. This is what dvc.yaml calls.

    Use `dvc repro`, which runs the stages in order and skips those that are up to date. `steelyard init`
    writes both files.

    `steelyard stage validate`
    """
    from ..dvc.running import run_stage

    folder = as_location(artifacts)
    if not isinstance(folder, Path):
        raise SettingsError(
            f"DVC keeps a stage's outputs in the repository. To store them in {folder}, use `dvc push`."
        )
    typer.echo(run_stage(name, folder))
