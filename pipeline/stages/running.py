"""Run one stage: read the settings, start what it needs, and put its folder in place whole."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import pandas as pd

from ..blocks.engines import engine_for
from ..errors import DataError, SettingsError
from ..params import read_params
from ..reports.saving import write_json, write_text
from ..settings import Settings
from ..steps.oversample import refuse_unstreamable
from ..steps.validate import InvalidRowsError
from ..tables.files.atomic import make_folder, replacing
from ..tables.files.write import write_for_people
from ..version import VERSION
from .graph import PARAMS_FILE, STAGES
from .provenance import RECORD, inherited, own_part
from .store import Store
from .tracking import local_modules, refuse_untracked

FAILURES = "failures.csv"


def run_stage(name: str, artifacts: Path) -> str:
    """Returns what the stage has to say."""
    settings = read_params(PARAMS_FILE)
    _refuse_other_version(settings)
    refuse_unstreamable(settings)
    refuse_untracked(name, settings)
    for needed in STAGES[name].after.split():
        if (artifacts / needed / FAILURES).exists():
            raise SettingsError(f"Stage {name} reads {artifacts / needed}, which failed. Run `dvc repro`.")
        if not (artifacts / needed).exists():
            raise SettingsError(
                f"Stage {name} reads {artifacts / needed}, which is missing. Run `dvc repro`."
            )
    provenance = inherited(name, artifacts, settings) | {name: own_part(name, settings)}
    stage: Callable[[Store, Path], str] = getattr(import_module(f".{name}", __package__), name)
    reads = [Path(settings.validate.input or ".") if name == "validate" else artifacts]
    loaded = set(sys.modules)
    try:
        # DVC copies the outputs to its cache at once, and hashes them, so waiting for the disk gains nothing.
        with (
            engine_for(settings.run, reads, artifacts / name) as engine,
            replacing(artifacts / name, durable=False) as folder,
        ):
            make_folder(folder)
            said = stage(Store(artifacts, settings, engine, provenance), folder)
            if name == "validate" and settings.validate.schema:
                refuse_untracked(name, settings, local_modules(sys.modules.keys() - loaded))
            if not STAGES[name].outs and name != "release":
                write_json(provenance, folder / RECORD)
            return said
    except InvalidRowsError as error:
        if name == "release" or error.failures is None:  # a refused release leaves no folder
            raise
        source = settings.validate.input if name == "validate" else settings.split.test_table
        path = _keep_failures(error.failures, str(source), artifacts / name)
        raise DataError(f"{error}\nThe failures are in {path}, and on the page beside it.") from None


def _keep_failures(failures: pd.DataFrame, source: str, folder: Path) -> Path:
    from ..reports.facts import failure_facts
    from ..reports.page import render_failures

    write_text(render_failures(source, failure_facts(failures)), folder / "failures.html")
    write_for_people(failures.assign(row=failures["row"] + 1), folder / FAILURES)
    return folder / FAILURES


def _refuse_other_version(settings: Settings) -> None:
    if settings.version not in (None, VERSION):
        raise SettingsError(
            f"{PARAMS_FILE} is for Steelyard {settings.version}, but {VERSION} is installed. Set "
            f'`version: "{VERSION}"` there, which reruns every stage, or install {settings.version}.'
        )
