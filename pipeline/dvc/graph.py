"""Describe the stages to DVC. Every dvc.yaml is generated from here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NAMESPACE = "steelyard"  # the key that holds the settings in a file shared with other stages
DVC_FILE = Path("dvc.yaml")
PARAMS_FILE = Path("params.yaml")
ORDER = ("validate", "split", "normalize", "clean", "oversample", "check", "release", "train")
SIDES = ("balanced", "unbalanced")
ARTIFACTS = {"release": ("release", "dataset"), "train": ("train/model.skops", "model")}
CURVES = {"roc": ("false_positive_rate", "true_positive_rate"), "precision_recall": ("recall", "precision")}
TOLERANCES = " ".join(
    f"check.{name}_tolerance" for name in ("distance", "spread", "variance", "distribution", "rule")
)


@dataclass(frozen=True)
class Stage:
    """What one stage reads and writes. Lists of paths and params are separated by spaces."""

    description: str
    after: str  # artifacts read
    params: str  # besides the version
    module: str = "preparation"  # in dvc/stages, which has a function of the stage's name
    outs: str = ""  # in the stage's folder; by default the folder as a whole
    metrics: str = ""


STAGES = {
    "validate": Stage(
        "Read the table and collect every failure", "", "run.engine validate split.time split.label_delay"
    ),
    "split": Stage("Hold out the test rows", "validate", "seed split"),
    "normalize": Stage("Fit min-max scaling on the training rows", "validate split", ""),
    "clean": Stage("Find the rows to delete", "validate split normalize", "seed clean"),
    "oversample": Stage(
        "Draw synthetic rows", "validate split normalize clean", "seed clean oversample compare"
    ),
    "check": Stage(
        "Compare the balanced table with the real rows; a miss is recorded here, and refused by release",
        "validate split normalize oversample",
        f"seed split clean oversample {TOLERANCES}",
        "check",
        outs="report.json report.html report.md views.json fidelity.csv",
        metrics="metrics.json",
    ),
    "release": Stage(
        "Enforce the verdict, validate again, and write all that training reads",
        "validate split normalize oversample check/report.json",
        "seed validate split clean oversample check release",
        "release",
    ),
    "train": Stage(
        "Score a model on the test rows, beside one trained without balancing",
        "release check/report.json check/views.json",
        "seed train",
        "train",
        outs="model.skops report.html report.md plots",
        metrics="scores.json",
    ),
}


@dataclass(frozen=True)
class RepoLayout:
    """Where the stages, their settings and their artifacts are in a repository."""

    schema: str | None = "schemas"  # the schema's file, or a folder that holds it
    reference: bool = False
    test_table: bool = False
    auto: bool = False  # whether the method is auto, under which oversample reads the tolerances
    models: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the files of models, by stage
    artifacts: str = "artifacts"
    prefix: str = ""  # of the stages' names
    shared_params: bool = False  # the settings are under NAMESPACE
    code: str | None = None  # the package's folder, where it is part of the repository

    def param(self, name: str) -> str:
        """A setting's name in this repository's params.yaml."""
        return f"{NAMESPACE}.{name}" if self.shared_params else name


def literal(path: str) -> str:
    """Escape a path, so that DVC does not take it for a template."""
    return path.replace("${", r"\${")


def stage_run_by(definition: Any) -> tuple[str, str] | None:
    """Return the stage that an entry of dvc.yaml runs, and its artifacts folder; or None if it is not ours.

    >>> stage_run_by({"cmd": "uv run steelyard stage clean"})
    ('clean', 'artifacts')
    """
    command = str(definition.get("cmd")) if isinstance(definition, dict) else ""
    found = re.search(rf"(?:steelyard|cli\.py) stage ({'|'.join(ORDER)})(?: --artifacts (\S+))?", command)
    return (found[1], found[2] or RepoLayout.artifacts) if found else None


def dvc_file(layout: RepoLayout, names: tuple[str, ...]) -> dict[str, Any]:
    """Build the contents of a dvc.yaml that has these stages."""
    return {
        "stages": {layout.prefix + name: _entry(name, layout) for name in names},
        "plots": [plot for name in names for plot in _plots(name, layout)],
        "artifacts": {
            f"steelyard-{name}": {"path": f"{layout.artifacts}/{path}", "type": kind}
            for name, (path, kind) in ARTIFACTS.items()
            if name in names
        },
    }


def _entry(name: str, layout: RepoLayout) -> dict[str, Any]:
    stage = STAGES[name]
    folder = f"{layout.artifacts}/{name}"
    deps = [f"${{{layout.param('validate.input')}}}"] if name == "validate" else []
    if name == "validate" and layout.reference:
        deps.append(f"${{{layout.param('validate.reference')}}}")
    if name == "split" and layout.test_table:
        deps.append(f"${{{layout.param('split.test_table')}}}")
    if layout.schema and name in ("validate", "split", "oversample", "release"):
        deps.append(literal(layout.schema))
    deps += map(literal, layout.models.get(name, ()))
    deps += [f"{layout.artifacts}/{path}" for path in stage.after.split()]
    if layout.code:
        deps.append(layout.code)
    params = f"version {stage.params} {TOLERANCES * (layout.auto and name == 'oversample')}"
    elsewhere = f" --artifacts {layout.artifacts}" if layout.artifacts != RepoLayout.artifacts else ""
    entry = {
        "desc": stage.description,
        "cmd": f"steelyard stage {name}{elsewhere}",
        "deps": deps,
        "params": [layout.param(param) for param in params.split()],
        # Every output is cached, as a single one that is not would turn off the stage's run cache.
        "outs": [f"{folder}/{path}" for path in stage.outs.split()] or [folder],
        "metrics": [f"{folder}/{path}" for path in stage.metrics.split()],
    }
    return {key: value for key, value in entry.items() if value}


def _plots(name: str, layout: RepoLayout) -> list[dict[str, Any]]:
    folder = f"{layout.artifacts}/{name}"
    plots: dict[str, dict[str, Any]] = {}
    if name == "validate":
        plots["drift"] = {
            "template": "bar_horizontal",
            "title": "Distance of each column from validate.reference",
            "x": "distance",
            "y": {f"{folder}/drift.csv": "column"},
        }
    if name == "check":
        plots["fidelity"] = {
            "template": "bar_horizontal",
            "title": "Share of each tolerance used (over 1 fails)",
            "x": "tolerance_used",
            "y": {f"{folder}/fidelity.csv": "figure"},
        }
    if name == "train":
        for curve, (x, y) in CURVES.items():
            files = {f"{folder}/plots/{curve}/{model}.csv": y for model in SIDES}
            plots[curve] = {"template": "simple", "x": x, "y": files}
        plots["confusion"] = {
            "template": "confusion_normalized",  # in counts, only the largest class would show
            "x": "predicted",
            "y": {f"{folder}/plots/confusion.csv": "actual"},
        }
    return [{layout.prefix + title: plot} for title, plot in plots.items()]
