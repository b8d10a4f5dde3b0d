"""The validate stage's comparison with the reference, and the release stage's verdict on it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._utils.arrays import Mask
from ..._utils.atomic import write_json
from ..._utils.yaml import inline_yaml
from ...errors import SettingsError
from ...io.write import write_table
from ...releases.comparing import as_reference, drift_report, open_side, side_name
from ...releases.loading import Release
from ...reports.drift import drift_charts, drift_lines, drift_section, format_drift
from ...statistics.row_record import NO_LABEL
from ...steps.alignment import align
from ...steps.drift import compare_rows
from ...validation.roles import require_column
from ...validation.validated import Validated
from ..artifacts import Artifacts

DRIFT = "drift.json"
TEST_ROWS = "reference_test_rows.npy"
MOST_BARS = 20


def record_drift(artifacts: Artifacts, data: Validated, folder: Path) -> list[str]:
    """Compare the valid rows with the reference, write the findings and the plot, and return a summary."""
    given = artifacts.settings.validate.reference
    if not given:
        _write_bars([("no reference is set", 0.0)], folder)
        return []
    if Path(given).absolute().is_relative_to(artifacts.root.absolute()):
        raise SettingsError(
            f"The reference {given} is an output of these stages, so they cannot depend on it. Copy the "
            "approved release to a folder such as `reference`, and track that with `dvc add`."
        )
    side = open_side(given)
    reference = as_reference(side, artifacts.settings, artifacts.engine, data.roles)
    aligned = align(data.table, reference.open_layout)
    overlap = reference.overlap(aligned.table)
    if overlap and reference.record and isinstance(side, Release):
        recorded = reference.record.rows
        is_known = overlap.source >= 0
        were_test_rows = is_known & (recorded["part"] == "test").to_numpy()[overlap.source]
        np.save(folder / TEST_ROWS, were_test_rows, allow_pickle=False)
        # A row that was invalid then, or waited for its label, has never been judged.
        was_left_out = recorded["label"].to_numpy()[overlap.source] == NO_LABEL
        overlap = overlap._replace(source=np.where(was_left_out, -1, overlap.source))

    drift = compare_rows(aligned.table, data.labels >= 0, reference, overlap)
    report = drift_report(drift, side_name(side, ""), data.name, aligned)
    if isinstance(side, Release):  # for saying what else has changed
        report["release"] = {key: side.manifest[key] for key in ("classes", "settings")}
    write_json({"report": report, "section": drift_section(report, drift_charts(drift))}, folder / DRIFT)
    bars = [(str(item["column"]), item["distance"]) for item in report["columns"][:MOST_BARS]]
    _write_bars(bars, folder)
    return [format_drift(report)]


def _write_bars(bars: list[tuple[str, float]], folder: Path) -> None:
    write_table(pd.DataFrame(bars, columns=["column", "distance"]), folder / "drift.csv")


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
