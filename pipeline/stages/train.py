"""Stage train. The model sees the release alone; the check's report is read only for the page."""

from pathlib import Path

from ..errors import SettingsError
from ..releases.loading import load_release
from ..releases.withholding import in_experiment, is_withheld
from ..reports.page import render
from ..reports.saving import write_json, write_text
from ..reports.terminal import columns
from ..tables.files.write import write_table
from ..training.scoring import train_and_score
from .check import SHORT
from .graph import CURVES, MODELS
from .store import Store

SHOWN = ("g_mean", "f_measure", "recall", "precision", "roc_auc", "average_precision")


def train(store: Store, folder: Path) -> str:
    if in_experiment() and is_withheld(store.root / "release"):
        return _no_scores(store, folder)
    release, facts = load_release(store.root / "release"), store.json("check", "report.json")
    made = dict(release.manifest["settings"])
    chosen = made.pop("chosen", {})
    if release.manifest["table_sha256"] != facts["table_sha256"] or not store.has_settings(made):
        raise SettingsError("The release is of another table, or had other settings. Run `dvc repro`.")
    if not len(release.test):
        raise SettingsError("The release has no test rows to score. Set split.test_size or split.test_table.")
    # Calibration balances folds again, with what `method: auto` chose for the release.
    settings = store.settings.changed(
        **{name: value for name, value in chosen.items() if value != made["oversample"][name]}
    )
    scored = train_and_score(release.train, release.test, release.unbalanced, release.transform, settings)
    scored.save(folder / "model.skops")
    names = {"release": release.id[:SHORT], "trained_on": facts["table_sha256"][:SHORT]}
    write_json(scored.metrics | names, folder / "scores.json")
    for curve, axes in CURVES.items():
        points = scored.plots[curve]
        for model in MODELS:
            own = points.loc[points["model"] == model, list(axes)]
            write_table(own, folder / "plots" / curve / f"{model}.csv")
    cells = scored.plots["confusion"]  # DVC's template counts lines, so each test row gets one
    write_table(
        cells.loc[cells.index.repeat(cells["rows"]), ["actual", "predicted"]],
        folder / "plots" / "confusion.csv",
    )
    write_text(render(facts, store.json("check", "views.json"), scored.metrics), folder / "report.html")
    lines = [[model, *(_figure(scored.metrics[model].get(key)) for key in SHOWN)] for model in MODELS]
    return "\n".join(
        [*columns(["", *SHOWN], lines), f"The report is {store.root / 'train' / 'report.html'}."]
    )


def _no_scores(store: Store, folder: Path) -> str:
    """The outputs that DVC expects, without a model, so that the experiment shows its verdict."""
    facts = store.json("check", "report.json")
    scores = {model: dict.fromkeys(SHOWN) for model in MODELS}
    write_json(scores | {"release": None, "trained_on": None}, folder / "scores.json")
    write_text(render(facts, store.json("check", "views.json")), folder / "report.html")
    write_text("No model: the table failed the fidelity check.\n", folder / "model.skops")
    for curve, axes in CURVES.items():
        for model in MODELS:
            write_text(",".join(axes) + "\n", folder / "plots" / curve / f"{model}.csv")
    write_text("actual,predicted\n", folder / "plots" / "confusion.csv")
    return "No model is trained, as the table failed the fidelity check."


def _figure(score: float | None) -> str:
    return "-" if score is None else f"{score:.3f}"
