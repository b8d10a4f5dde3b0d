"""Stage check. It never fails on a miss, as DVC keeps no metrics of a failed stage."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..reports.facts import Facts, report
from ..reports.page import render
from ..reports.saving import write_json, write_text
from ..reports.terminal import summary
from ..reports.views import views_of
from ..steps.run import Outcome
from ..tables.files.write import write_table
from .store import Store

SHORT = 10  # characters of a hash, in metrics
MOST_BARS = 20


def check(store: Store, folder: Path) -> str:
    outcome = Outcome(store.balanced, store.settings)
    facts = report(outcome)
    facts["table_sha256"] = store.fingerprint()
    facts["provenance"] = store.provenance
    del facts["settings"]["check"]["enforce"]  # which only release reads
    views = views_of(outcome)
    write_json(facts, folder / "report.json")
    write_json(views, folder / "views.json")
    write_json(_metrics(facts, outcome), folder / "metrics.json")
    write_table(_bars(outcome), folder / "fidelity.csv")
    write_text(render(facts, views), folder / "report.html")
    return summary(facts)


def _metrics(facts: Facts, outcome: Outcome) -> dict[str, Any]:
    """Flat and few, with the same keys in every experiment. A change is the largest, as a signed share."""
    metrics = {
        "verdict": facts["verdict"],
        "tolerance_used": round(min(outcome.fidelity.verdict.used, 1e6), 4),
    }
    for step in sorted(facts["fidelity"], key=lambda step: step["step"]):
        for kind in ("distance", "variance"):
            worst = max((figure["change"] or 0.0 for figure in step[f"{kind}s"]), key=abs)
            metrics[f"{kind}_{step['step'].replace(' ', '_')}"] = round(worst, 5) + 0.0
    metrics["distribution_distance"] = round(
        max((item["distance"] for item in facts["columns"]), default=0.0), 5
    )
    metrics["broken_rules"] = sum(not rule["passed"] for rule in facts["rules"])
    detected = [item["detection_auc"] for item in facts["classes"] if item["detection_auc"] is not None]
    metrics["detection_auc"] = max(detected, default=None)
    metrics |= {f"{key}_rows": facts["rows"][key] for key in ("deleted", "synthetic", "output")}
    return metrics | {"table": facts["table_sha256"][:SHORT]}


def _bars(outcome: Outcome) -> pd.DataFrame:
    verdict, names = outcome.fidelity.verdict, outcome.fidelity.classes
    bars = [
        (kind + " to ".join(str(names[label]) for label in figure.classes), round(min(figure.used, 1e6), 4))
        for kind, figures in (("distance ", verdict.distances), ("variance of ", verdict.variances))
        for figure in figures
    ]
    bars += [
        (
            f"distribution of {outcome.fidelity.columns[f.subject]} in {names[f.classes[0]]}",
            round(min(f.used, 1e6), 4),
        )
        for f in verdict.distributions
    ]
    return pd.DataFrame(bars, columns=["figure", "tolerance_used"]).nlargest(MOST_BARS, "tolerance_used")
