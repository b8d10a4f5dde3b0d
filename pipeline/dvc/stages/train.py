"""The train stage. The model sees only the release; the check's report is read just for the page."""

from dataclasses import replace
from pathlib import Path

from ..._utils.atomic import write_json, write_text
from ...errors import SettingsError
from ...io.write import write_table
from ...modeling.scoring import train_and_score
from ...releases.loading import load_release
from ...releases.manifest import is_withheld
from ...releases.reference import record_of
from ...reports.page import render
from ...reports.scores import format_scores
from ...reports.summary import format_headline
from ...settings.values import MEASURES
from ..artifacts import Artifacts
from ..graph import CURVES, SIDES
from ..tracking import in_experiment
from .check import SHORT, write_markdown

SHOWN = ("recall", "precision", *MEASURES)


def train(artifacts: Artifacts, folder: Path) -> str:
    """Fit and score the model, and write it with its scores, plots and page."""
    if in_experiment() and is_withheld(artifacts.root / "release"):
        return _no_scores(artifacts, folder)
    release = load_release(artifacts.root / "release")
    report = artifacts.json("check", "report.json")
    made = dict(release.manifest["settings"])
    made.pop("chosen", None)
    if release.manifest["table_sha256"] != report["table_sha256"] or not artifacts.has_settings(made):
        raise SettingsError("The release is of another table, or had other settings. Run `dvc repro`.")
    settings = replace(release.settings, train=artifacts.settings.train, run=artifacts.settings.run)
    scored = train_and_score(release, release.profiled_layout, settings, record_of(release))
    safe = scored.predictor.save(folder / "model.skops")
    names = {"release": release.id[:SHORT], "trained_on": report["table_sha256"][:SHORT]}
    write_json(scored.metrics | names, folder / "scores.json")
    for curve, axes in CURVES.items():
        points = scored.plots[curve]
        for model in SIDES:
            own = points.loc[points["model"] == model, list(axes)]
            write_table(own, folder / "plots" / curve / f"{model}.csv")
    write_table(scored.plots["confusion"], folder / "plots" / "confusion.csv")
    write_text(render(report, artifacts.json("check", "views.json"), scored.metrics), folder / "report.html")
    write_markdown(artifacts, folder, report, scored.metrics)
    trust = [] if safe else ["The model holds code of its own, so `steelyard predict` needs --trust."]
    page = artifacts.root / "train" / "report.html"
    summary = [*format_headline(report, scored.metrics), *format_scores(scored.metrics), ""]
    return "\n".join([*summary, *trust, f"The report is {page}."])


def _no_scores(artifacts: Artifacts, folder: Path) -> str:
    """Write the outputs that DVC expects without a model, so that the experiment still shows its verdict."""
    report = artifacts.json("check", "report.json")
    scores = {model: dict.fromkeys(SHOWN) for model in SIDES}
    write_json(scores | {"release": None, "trained_on": None}, folder / "scores.json")
    write_text(render(report, artifacts.json("check", "views.json")), folder / "report.html")
    write_markdown(artifacts, folder, report)
    write_text("No model: the release was withheld.\n", folder / "model.skops")
    for curve, axes in CURVES.items():
        for model in SIDES:
            write_text(",".join(axes) + "\n", folder / "plots" / curve / f"{model}.csv")
    write_text("actual,predicted\n", folder / "plots" / "confusion.csv")
    return "No model is trained, as the release was withheld."
