"""Stage release: fail, or write the only files that training reads."""

from pathlib import Path

from ..errors import FidelityError, SettingsError
from ..fidelity.wording import failure_message
from ..releases.writing import write_release
from ..steps.check import revalidate
from ..steps.run import Outcome
from ..steps.validate import schema_of
from .store import Store


def release(store: Store, folder: Path) -> str:
    settings, facts = store.settings, store.json("check", "report.json")
    if facts["table_sha256"] != store.fingerprint() or not store.has_settings(facts["settings"]):
        raise SettingsError("The check was of another table, or had other settings. Run `dvc repro`.")
    if settings.check.enforce and not facts["passed"]:
        page = store.root / "check" / "report.html"
        message = failure_message(facts["problems"], facts["advice"])
        raise FidelityError(f"{message}\nNothing is released. The report is {page}.")
    revalidate(store.balanced, schema_of(settings))
    inputs = {"input": store.json("validate")["sha256"], "test_table": store.json("split")["sha256"]}
    write_release(Outcome(store.balanced, settings), facts, inputs, folder)
    despite = "" if facts["passed"] else ", although the fidelity check failed"
    return f"Released {facts['rows']['output']:,} training rows in {store.root / 'release'}{despite}."
