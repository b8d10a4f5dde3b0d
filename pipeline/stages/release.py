"""Stage release: fail, or write the only files that training reads."""

from pathlib import Path

from ..errors import FidelityError, SettingsError
from ..fidelity.wording import failure_message
from ..releases.hashes import digest
from ..releases.withholding import in_experiment, withhold
from ..releases.writing import write_release
from ..steps.check import revalidate
from ..steps.run import Outcome
from ..steps.validate import schema_of
from .store import Store


def release(store: Store, folder: Path) -> str:
    settings, facts = store.settings, store.json("check", "report.json")
    if facts["table_sha256"] != store.fingerprint():
        raise SettingsError("The check was of another table. Run `dvc repro`.")
    inputs = {
        "input": store.provenance["validate"]["the input"],
        "test_table": store.provenance["split"]["the test table"],
    }
    for name, path in (("input", settings.validate.input), ("test_table", settings.split.test_table)):
        if path and Path(path).exists() and digest(Path(path)) != inputs[name]:
            raise SettingsError(f"The balanced table was not made from {path} as it is now. Run `dvc repro`.")
    if settings.check.enforce and not facts["passed"]:
        page = store.root / "check" / "report.html"
        message = failure_message(facts["problems"], facts["advice"])
        reason = f"{message}\nNothing is released. The report is {page}."
        if not in_experiment():
            raise FidelityError(reason)
        withhold(reason, folder)
        return reason
    revalidate(store.balanced, schema_of(settings))
    write_release(Outcome(store.balanced, settings), facts, inputs, folder)
    despite = "" if facts["passed"] else ", although the fidelity check failed"
    return f"Released {facts['rows']['output']:,} training rows in {store.root / 'release'}{despite}."
