"""The check stage. It succeeds even if the table fails, as DVC keeps no metrics of a failed stage."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..._utils.atomic import write_json, write_text
from ...checks.verdict import Measurement, Verdict
from ...io.write import write_table
from ...reports.markdown import run_markdown
from ...reports.page import render
from ...reports.report import Report, build_report
from ...reports.scores import Scores
from ...reports.summary import format_summary
from ...reports.views import views_of
from ...steps.run import Run
from ..artifacts import Artifacts
from ..tracking import is_output
from .drift import recorded_drift

SHORT = 10  # characters of a hash, in metrics
MOST_BARS = 20
MARKDOWN = "report.md"


def check(artifacts: Artifacts, folder: Path) -> str:
    """Write the report, the metrics and the plot."""
    run = artifacts.resume_run()
    report = build_report(run)
    report["table_sha256"] = artifacts.fingerprint()
    report["provenance"] = artifacts.provenance
    del report["settings"]["check"]["enforce"]  # which only release reads
    drift = recorded_drift(artifacts)
    report["drift"] = drift["report"]
    views = views_of(run) | {"drift": drift["section"]}
    write_json(report, folder / "report.json")
    write_json(views, folder / "views.json")
    write_json(_metrics(report, run), folder / "metrics.json")
    write_table(_bars(run), folder / "fidelity.csv")
    write_text(render(report, views), folder / "report.html")
    write_markdown(artifacts, folder, report)
    return format_summary(report)


def write_markdown(artifacts: Artifacts, folder: Path, report: Report, scores: Scores | None = None) -> None:
    """Write report.md, unless an older dvc.yaml does not list it: DVC would then let it go out of date."""
    if is_output(artifacts.stage, artifacts.root / artifacts.stage / MARKDOWN):
        write_text(run_markdown(report, scores), folder / MARKDOWN)


def _metrics(report: Report, run: Run) -> dict[str, Any]:
    """A few flat metrics, with the same keys in every experiment. Each change is the largest of its kind."""
    metrics = {"verdict": report["verdict"], "tolerance_used": _used(run.fidelity.verdict)}
    for step in sorted(report["fidelity"], key=lambda step: step["step"]):
        for kind in ("distance", "variance"):
            worst = max((figure["change"] or 0.0 for figure in step[f"{kind}s"]), key=abs)
            metrics[f"{kind}_{step['step'].replace(' ', '_')}"] = round(worst, 5) + 0.0
    metrics["distribution_distance"] = round(
        max((item["distance"] for item in report["columns"]), default=0.0), 5
    )
    metrics["broken_rules"] = sum(not rule["passed"] for rule in report["rules"])
    detected = [item["detection_auc"] for item in report["classes"] if item["detection_auc"] is not None]
    metrics["detection_auc"] = max(detected, default=None)
    if drift := report["drift"]:
        metrics["drifted_columns"] = len(drift["drifted"])
        metrics["drift_distance"] = max((item["distance"] for item in drift["columns"]), default=0.0)
    metrics |= {f"{key}_rows": report["rows"][key] for key in ("deleted", "synthetic", "output")}
    return metrics | {"table": report["table_sha256"][:SHORT]}


def _bars(run: Run) -> pd.DataFrame:
    verdict = run.fidelity.verdict
    names = run.fidelity.classes
    bars = [
        (kind + " to ".join(str(names[label]) for label in figure.classes), _used(figure))
        for kind, figures in (("distance ", verdict.distances), ("variance of ", verdict.variances))
        for figure in figures
    ]
    columns = run.fidelity.columns
    bars += [
        (f"distribution of {columns[f.subject]} in {names[f.classes[0]]}", _used(f))
        for f in verdict.distributions
    ]
    return pd.DataFrame(bars, columns=["figure", "tolerance_used"]).nlargest(MOST_BARS, "tolerance_used")


def _used(measured: Measurement | Verdict) -> float:
    return round(min(measured.used, 1e6), 4)
