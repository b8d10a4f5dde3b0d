"""dvc.yaml, params.yaml and the settings table follow the code. `make generated` rewrites them."""

import os
import re
from dataclasses import fields
from pathlib import Path

import pytest

from steelyard import __version__
from steelyard.params import load_yaml
from steelyard.settings import SECTION_OF, SECTIONS, Settings, parse
from steelyard.stages.graph import ORDER, STAGES, Layout, dvc_file
from steelyard.stages.texts import block, inline, params_text

ROOT = Path(__file__).parents[2]
KEYS = [part.name for part in fields(Settings)]
EXAMPLE = Settings().changed(
    version=__version__, input="data/hypothyroid.csv", target="label", schema="schemas/hypothyroid.yaml"
)


def readers(key):
    return [
        name
        for name, stage in STAGES.items()
        if {key, key.partition(".")[0]} & {"version", *stage.params.split()}
    ]


def table():
    lines = ["| setting | default | first stage to rerun | meaning |", "|---|---|---|---|"]
    for name, section in SECTION_OF.items():
        holder, key = SECTIONS.get(section, Settings()), f"{section}.{name}".lstrip(".")
        meaning = next(item for item in fields(holder) if item.name == name).metadata["meaning"]
        lines.append(
            f"| `{key}` | `{inline(getattr(holder, name))}` | {[*readers(key), 'none'][0]} | {meaning} |"
        )
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("dvc.yaml", lambda old: block(dvc_file(Layout(code="pipeline"), ORDER))),
        ("params.yaml", lambda old: params_text(EXAMPLE, KEYS)),
        (
            "docs/settings.md",
            lambda old: re.sub(r"\| setting \| default.*\n(\|.*\n)*", lambda _: table(), old),
        ),
    ],
)
def test_the_file_is_in_step(name, make):
    path = ROOT / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(make(path.read_text()))
    assert path.read_text() == make(path.read_text()), "run `make generated`"


def test_every_setting_that_can_change_a_result_is_some_stages_param():
    keys = [f"{section}.{name}".lstrip(".") for name, section in SECTION_OF.items()]
    assert [key for key in keys if not readers(key)] == ["run.scheduler", "run.workers", "run.threads"]
    assert readers("check.enforce") == ["release"]


@pytest.mark.parametrize(
    "name", ["off", "No", "1e3", "007", "a: b", "#x", 'q"\\', "é $x", "a\tb", "null", "~", ""]
)
def test_params_read_back_as_they_were_written(name):
    settings = EXAMPLE.changed(target=name, id=[name, 3], counts={name: 5, 1: 7}, sigma=1e-05, overlap="off")
    assert parse(load_yaml(params_text(settings, KEYS), "params.yaml")) == settings
