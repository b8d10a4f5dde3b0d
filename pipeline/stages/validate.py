"""Stage validate: the one reading of the input."""

from pathlib import Path

from ..errors import SettingsError
from ..releases.hashes import digest
from ..reports.terminal import printable, roles
from ..steps import validate as step
from ..steps.lineage import set_aside_rows
from ..tables.files.write import write_for_people
from .store import Store, save_validated


def validate(store: Store, folder: Path) -> str:
    if store.settings.validate.input is None:
        raise SettingsError("Name the table in params.yaml, as validate.input.")
    source, schema = Path(store.settings.validate.input), step.schema_of(store.settings)
    data = step.validate(source, store.settings, schema, store.engine)
    store.provenance["validate"]["the input"] = digest(source)
    safe = not schema or schema.interpolation_safe
    save_validated(data, folder, interpolation_safe=safe)
    lines = [*roles(data.roles), *(f"Note: {printable(note)}" for note in data.notes)]
    if len(data.failures):
        write_for_people(set_aside_rows(data), folder / "set-aside.csv")
        lines.append(f"The rows set aside are in {store.root / 'validate' / 'set-aside.csv'}.")
    return "\n".join(lines)
