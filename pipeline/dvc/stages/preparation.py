"""The stages up to oversample. Each takes one step of a `Run`, saves its result, and returns a summary."""

from pathlib import Path

from ..._utils.atomic import write_json
from ...errors import SettingsError
from ...io.write import write_for_spreadsheet
from ...reports.terminal import format_roles, printable
from ...selection import choose_method
from ...steps.split import Split, holds_rows_out, noting_former_test_rows
from ...steps.validate import schema_of
from ...validation.table_checks import set_aside_rows
from ..artifacts import Artifacts, save_deletions, save_oversampled, save_split, save_validated
from ..provenance import table_record
from .drift import record_drift, reference_test_rows


def validate(artifacts: Artifacts, folder: Path) -> str:
    """Read the input. No later stage reads it again."""
    if artifacts.settings.validate.input is None:
        raise SettingsError("Name the table in params.yaml, as validate.input.")
    schema = schema_of(artifacts.settings)
    data = artifacts.resume_run(schema).data
    artifacts.provenance["validate"] |= table_record(
        "the input", artifacts.settings.validate.input, data.reading
    )
    save_validated(data, folder, interpolation_safe=not schema or schema.interpolation_safe)
    lines = [*format_roles(data.roles), *(f"Note: {printable(note)}" for note in data.notes)]
    if len(data.failures):
        write_for_spreadsheet(set_aside_rows(data.table, data.failures), folder / "set-aside.csv")
        lines.append(f"The rows set aside are in {artifacts.root / 'validate' / 'set-aside.csv'}.")
    return "\n".join(lines + record_drift(artifacts, data, folder))


def split(artifacts: Artifacts, folder: Path) -> str:
    """Hold out the test rows, or validate the user's own."""
    supplied = artifacts.settings.split.test_table
    run = artifacts.resume_run(schema_of(artifacts.settings) if supplied else None)
    # With nothing held out, a time column still orders the train stage's folds.
    result = run.split if holds_rows_out(artifacts.settings) else Split.nothing(run.data)
    result = noting_former_test_rows(result, run.data, reference_test_rows(artifacts))
    artifacts.provenance["split"] |= table_record("the test table", supplied)
    save_split(result, folder)
    validation = f". Validation rows: {result.validation.sum():,}" if result.validation.any() else ""
    period = ", from {} to {}".format(*result.period) if result.period else ""
    notes = [f"Note: {printable(note)}" for note in result.notes]
    return "\n".join([f"Test rows: {sum(result.test_counts):,}{period}{validation}", *notes])


def normalize(artifacts: Artifacts, folder: Path) -> str:
    """Fit the scaling and the category codes."""
    transform = artifacts.resume_run().transform
    write_json(transform.to_json(), folder / "transform.json")
    return f"Features: {len(transform.features):,}"


def clean(artifacts: Artifacts, folder: Path) -> str:
    """Find the rows to delete."""
    proposed = artifacts.resume_run().proposed
    save_deletions(proposed, folder, notes=proposed.notes)
    return f"Rows marked for deletion: {len(proposed.rows):,}"


def oversample(artifacts: Artifacts, folder: Path) -> str:
    """Draw the synthetic rows. pandera is loaded only if they could break the schema."""
    safe = artifacts.json("validate")["interpolation_safe"]
    run = choose_method(artifacts.resume_run(None if safe else schema_of(artifacts.settings)))
    save_oversampled(run, folder)
    return f"Synthetic rows: {len(run.oversampled.labels):,}"
