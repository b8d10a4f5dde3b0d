"""The validate stage's comparison with the reference, and the release stage's verdict on it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._utils.arrays import Mask
from ..._utils.json import write_json
from ..._utils.yaml import inline_yaml
from ...errors import SettingsError
from ...io.write import write_table
from ...releases.comparing import as_reference, open_side, side_name
from ...releases.loading import Release
from ...releases.reference import record_of
from ...reports.drift import drift_charts, drift_lines, drift_section, format_drift
from ...steps.alignment import align
from ...steps.drift import detect_drift
from ...validation.roles import require_column
from ...validation.validated import Validated
from ..artifacts import Artifacts

DRIFT = "drift.json"
TEST_ROWS = "reference_test_rows.npy"
MOST_BARS = 20


def record_drift(artifacts: Artifacts, data: Validated, folder: Path) -> list[str]:
    """Compare all valid rows with the reference, write the findings and the plot, and return a summary."""
    given, lines, bars = artifacts.settings.validate.reference, [], [("no reference is set", 0.0)]
    if given:
        if Path(given).absolute().is_relative_to(artifacts.root.absolute()):
            raise SettingsError(
                f"The reference {given} is an output of these stages, so they cannot depend on it. Copy it "
                "to another folder, or bring a committed one with `dvc import`."
            )
        side = open_side(given)
        reference = as_reference(side, artifacts.settings, artifacts.engine, data.roles)
        aligned = align(data.table, reference)
        if isinstance(side, Release):
            were_test_rows = record_of(side, artifacts.engine).only("test").contains(aligned.table)
            if were_test_rows is not None:
                np.save(folder / TEST_ROWS, were_test_rows, allow_pickle=False)
        drift = detect_drift(aligned.table, data.labels >= 0, reference)
        report = {"reference": side_name(side, ""), "new": data.name, **drift.report, "added": aligned.added}
        write_json({"report": report, "section": drift_section(report, drift_charts(drift))}, folder / DRIFT)
        lines = [format_drift(report)]
        bars = [(str(item["column"]), item["distance"]) for item in report["columns"][:MOST_BARS]]
    write_table(pd.DataFrame(bars, columns=["column", "distance"]), folder / "drift.csv")
    return lines


def recorded_drift(artifacts: Artifacts) -> dict[str, Any]:
    """The `report` and the page's `section` that `record_drift` wrote. Both are None without a reference."""
    if (artifacts.root / "validate" / DRIFT).exists():
        return dict(artifacts.json("validate", DRIFT))
    if artifacts.settings.validate.reference:
        raise SettingsError("The table was validated without validate.reference. Run `dvc repro`.")
    return {"report": None, "section": None}


def reference_test_rows(artifacts: Artifacts) -> Mask | None:
    """Which input rows were test rows of the reference. None without a release whose rows can be told."""
    path = artifacts.root / "validate" / TEST_ROWS
    if not path.exists():
        return None
    return np.asarray(np.load(path, allow_pickle=False), bool)


def unaccepted_drift(artifacts: Artifacts) -> str | None:
    """Describe the drift that `release.accept_drift` does not cover, if there is any."""
    if not (report := recorded_drift(artifacts)["report"]):
        return None
    known = [*report["drifted"], *artifacts.json("validate")["roles"]]
    accepted = {
        require_column(name, dict.fromkeys(known), "accept_drift", report["new"])
        for name in artifacts.settings.release.accept_drift
    }
    if not (findings := [item for item in report["findings"] if item["column"] not in accepted]):
        return None
    names = inline_yaml(
        [name for name in dict.fromkeys(known) if name in accepted or name in report["drifted"]]
    )
    advice = f"If these changes are real, set `accept_drift: {names}` in the release section of params.yaml."
    return "\n".join([f"The table has drifted from {report['reference']}:", *drift_lines(findings), advice])
