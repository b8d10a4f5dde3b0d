"""dvc.yaml, params.yaml and the settings table follow the code. `make generated` rewrites them."""

import inspect
import os
import re
from dataclasses import fields
from pathlib import Path

import pytest

import steelyard
from steelyard import __version__
from steelyard._utils.yaml import dump_yaml, inline_yaml, load_yaml
from steelyard.dvc.graph import ORDER, STAGES, RepoLayout, dvc_file
from steelyard.dvc.params import params_text
from steelyard.settings import SECTION_OF, SECTIONS, Settings, meaning_of, parse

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
        meaning = meaning_of(name)
        lines.append(
            f"| `{key}` | `{inline_yaml(getattr(holder, name))}` | {[*readers(key), 'none'][0]} | {meaning} |"
        )
    return "\n".join(lines) + "\n"


def reference():
    """docs/api.md, from the public docstrings."""
    parts = [
        "# API reference",
        "This page is made from the docstrings, which `help()` shows too. [Python](python.md) is the guide.",
    ]
    for name in sorted(
        set(steelyard.__all__) - {"__version__"}, key=lambda name: (name.endswith("Error"), name.lower())
    ):
        public = getattr(steelyard, name)
        parts += [f"## {name}", markdown(public)]
        for method, function in vars(public).items() if inspect.isclass(public) else ():
            if (
                inspect.isfunction(function)
                and method[0] != "_"
                and "\nParameters\n" in (inspect.getdoc(function) or "")
            ):
                parts += [f"### {name}.{method}", markdown(function)]
    return "\n\n".join(parts) + "\n"


def markdown(public):
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(public))
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.replace('  # doctest: +SKIP', '')}\n```")
            continue
        entries = [
            (*head.partition(" : ")[::2], " ".join(text.split()))
            for head, text in re.findall(r"^(\S.*)((?:\n {4}.*)*)", body, re.MULTILINE)
        ]
        if title in ("Returns", "Raises"):
            parts += [
                f"**{title}** `{name}`{': ' * bool(text)}{text[:1].lower()}{text[1:]}"
                for name, _, text in entries
            ]
        else:
            lines = [f"| `{name}` | {kind.replace(' | ', ' or ')} | {text} |" for name, kind, text in entries]
            parts.append("\n".join([f"| {title.lower()[:-1]} | type | meaning |", "|---|---|---|", *lines]))
    return "\n\n".join(parts)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("dvc.yaml", lambda old: dump_yaml(dvc_file(RepoLayout(code="pipeline"), ORDER))),
        ("docs/api.md", lambda old: reference()),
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
