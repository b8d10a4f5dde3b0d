"""Run one stage: read the settings, start the engine, and put the stage's folder in place atomically."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import pandas as pd

from .._utils.atomic import atomic_write, make_folder, write_json, write_text
from .._utils.locations import as_location, unchanged
from ..blocks.engines import engine_for
from ..errors import DataError, SettingsError
from ..io.write import write_for_spreadsheet
from ..settings import Settings
from ..steps.oversample import check_engine
from ..validation.table_checks import InvalidRowsError
from ..version import VERSION
from .artifacts import Artifacts
from .graph import PARAMS_FILE, STAGES
from .params import read_params
from .provenance import RECORD, inherited_records, own_record
from .tracking import check_tracked, local_modules, model_files

FAILURES = "failures.csv"


def run_stage(name: str, artifacts: Path) -> str:
    """Run a stage, and return its summary for the terminal."""
    settings = read_params(PARAMS_FILE)
    _check_version(settings)
    check_engine(settings)
    check_tracked(name, settings)
    for needed in STAGES[name].after.split():
        if (artifacts / needed / FAILURES).exists():
            raise SettingsError(f"Stage {name} reads {artifacts / needed}, which failed. Run `dvc repro`.")
        if not (artifacts / needed).exists():
            raise SettingsError(
                f"Stage {name} reads {artifacts / needed}, which is missing. Run `dvc repro`."
            )
    provenance = inherited_records(name, artifacts, settings) | {name: own_record(name, settings)}
    stage: Callable[[Artifacts, Path], str] = getattr(
        import_module(f".stages.{STAGES[name].module}", __package__), name
    )
    reads = [as_location(settings.validate.input or ".") if name == "validate" else artifacts]
    loaded = set(sys.modules)
    try:
        # DVC copies the outputs to its cache at once, and hashes them, so waiting for the disk gains nothing.
        with (
            engine_for(settings.run, reads, artifacts / name) as engine,
            atomic_write(artifacts / name, durable=False) as folder,
            unchanged(reads[0]),  # or its hash would not be of the rows that were read
        ):
            make_folder(folder)
            message = stage(Artifacts(name, artifacts, settings, engine, provenance), folder)
            if (name == "validate" and settings.validate.schema) or model_files(name, settings):
                check_tracked(name, settings, local_modules(sys.modules.keys() - loaded))
            if not STAGES[name].outs and name != "release":
                write_json(provenance, folder / RECORD)
            return message
    except InvalidRowsError as error:
        if name == "release" or error.failures is None:  # a refused release leaves no folder
            raise
        source = settings.validate.input if name == "validate" else settings.split.test_table
        path = _keep_failures(error.failures, str(source), artifacts / name)
        raise DataError(f"{error}\nThe failures are in {path}, and on the page beside it.") from None


def _keep_failures(failures: pd.DataFrame, source: str, folder: Path) -> Path:
    from ..reports.page import render_failures
    from ..reports.report import failure_section

    write_text(render_failures(source, failure_section(failures)), folder / "failures.html")
    write_for_spreadsheet(failures.assign(row=failures["row"] + 1), folder / FAILURES)
    return folder / FAILURES


def _check_version(settings: Settings) -> None:
    if settings.version not in (None, VERSION):
        raise SettingsError(
            f"{PARAMS_FILE} is for Steelyard {settings.version}, but {VERSION} is installed. Set "
            f'`version: "{VERSION}"` there, which reruns every stage, or install {settings.version}.'
        )
