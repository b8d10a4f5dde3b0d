"""The release stage: enforce the verdict, and write the only files that training reads."""

from pathlib import Path

from ...checks.messages import failure_message
from ...errors import DriftError, FidelityError, SettingsError
from ...releases.manifest import withhold
from ...releases.writing import write_release
from ...steps.validate import schema_of
from ..artifacts import Artifacts
from ..provenance import released_inputs
from ..tracking import in_experiment
from .drift import unaccepted_drift


def release(artifacts: Artifacts, folder: Path) -> str:
    """Write the release, unless the table drifted or failed the check, or an input has changed."""
    settings = artifacts.settings
    report = artifacts.json("check", "report.json")
    if report["table_sha256"] != artifacts.fingerprint():
        raise SettingsError("The check was of another table. Run `dvc repro`.")
    inputs = released_inputs(artifacts.provenance, settings)
    refusal: DriftError | FidelityError | None = None
    ending = f"\nNothing is released. The report is {artifacts.root / 'check' / 'report.html'}."
    if drift := unaccepted_drift(artifacts):
        refusal = DriftError(drift + ending)
    elif settings.check.enforce and not report["passed"]:
        refusal = FidelityError(failure_message(report["problems"], report["advice"]) + ending)
    if refusal:
        if not in_experiment():
            raise refusal
        withhold(refusal, folder)
        return str(refusal)
    write_release(artifacts.resume_run(schema_of(settings)).complete(), report, inputs, folder)
    despite = "" if report["passed"] else ", although the fidelity check failed"
    return f"Released {report['rows']['output']:,} training rows in {artifacts.root / 'release'}{despite}."
