import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from repos import Repo, contents, loans, quiet_dvc
from typer.testing import CliRunner

from steelyard import SettingsError, load_release
from steelyard._utils.yaml import load_yaml
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER
from steelyard.dvc.init.appending import append_entries
from steelyard.dvc.params import read_params

# DVC runs in this process here, and the libraries under it are not free of warnings.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

THEIR_STAGES = (
    "# ours\r\nstages:\r\n    split:\r\n        cmd: mkdir -p artifacts;"
    " echo ${train.rate} > artifacts/release\r\n"
    "        outs: [artifacts/release]\r\n\r\n# the end\r\nplots:\r\n  - loss.csv"
)
THEIR_PARAMS = "seed:   7 # lucky\ntrain: {rate: 1e-05}"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    repo = Repo.create(tmp_path)
    for name, value in quiet_dvc(repo.home).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(repo.path)
    loans().to_csv("loans.csv", index=False)
    return repo


def init(*options, table="loans.csv", target="label"):
    result = CliRunner().invoke(
        app, ["init", table, "--target", target, "--json", *options], catch_exceptions=False
    )
    return json.loads(result.stdout)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def keeps(old, new):
    """Whether `new` is `old` with lines added."""
    lines = iter(new.splitlines())
    return all(line in lines for line in old.splitlines())


def test_a_crowded_subfolder_with_ignored_data_and_odd_names(repo):
    """It reproduces with no edit, also in the copy where an experiment runs."""
    write({".gitignore": "raw data/\n"})
    repo.run("dvc", "init", "-q")
    repo = replace(repo, path=repo.path / "teams" / "credit risk")
    repo.path.mkdir(parents=True)
    os.chdir(repo.path)
    theirs = {"dvc.yaml": THEIR_STAGES, "params.yaml": THEIR_PARAMS, "pipeline/__init__.py": "raise OSError"}
    write(theirs | {"schemas/my-loans.yaml": "theirs", "raw data/note": ""})
    loans().rename(columns={"label": "bad $loan"}).to_csv("raw data/my $loans.csv", index=False)

    done = init(table="raw data/my $loans.csv", target="bad $loan")
    assert done["stages"] == [f"steelyard-{name}" for name in ORDER[:-1]]
    assert done["release"] == "steelyard-artifacts/release"
    assert all(keeps(text, Path(name).read_bytes().decode()) for name, text in theirs.items())
    assert Path("schemas/my-loans.yaml").read_text() == "theirs"
    assert not Path(".dvc").exists()
    assert sorted(repo.repro()) == sorted(["split", *done["stages"]])
    assert load_release(done["release"]).target == "bad $loan"
    repo.commit()
    repo.run("dvc", "exp", "run", "--temp", "--name", "half", "-S", "steelyard.oversample.ratio=0.5")
    whole = json.loads(Path("steelyard-artifacts/check/metrics.json").read_text())
    assert repo.experiments()["half"]["synthetic_rows"] < whole["synthetic_rows"]


def test_a_subfolder_gets_its_own_dvc_and_the_flags_become_settings(repo):
    write(
        {"sub/rules.py": "import pandera.pandas as pa\nLoans = pa.DataFrameSchema({'age': pa.Column(int)})"}
    )
    os.chdir("sub")
    loans(40, 1).to_csv("test.csv", index=False)
    flags = "--schema rules.py:Loans --test-table test.csv --categorical age -S ratio=0.5"
    assert init(*flags.split(), table=str(repo.path / "loans.csv"))["roles"]["age"] == "categorical"
    settings = read_params(Path("params.yaml"))
    assert (settings.validate.input, settings.validate.categorical) == ("../loans.csv", ("age", "region"))
    assert settings.oversample.ratio == 0.5
    assert Path(".dvc").is_dir()
    assert replace(repo, path=Path.cwd()).repro("split") == ["validate", "split"]


@pytest.mark.parametrize("theirs", [{}, {"params.yaml": "rate: 1\n"}])
def test_a_second_init_changes_nothing_but_can_add_training(repo, theirs):
    write(theirs)
    init("--categorical", "age")
    before = contents(repo.path)
    assert "stages already" in init()["error"]
    assert "only adds the train stage" in init("--train", "--id", "age")["error"]
    assert "target is 'label' here" in init("--train", target="region")["error"]
    assert contents(repo.path) == before
    assert init("--train", "--categorical", "age", "-S", "trees=7")["stages"] == ["train"]
    assert read_params(Path("params.yaml")).train.trees == 7
    assert list(load_yaml(Path("dvc.yaml"), "")["stages"]) == list(ORDER)
    assert "stages already" in init("--train")["error"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {"target": "lable"}, "Did you mean 'label'"),
        ({}, {"table": "absent.csv"}, "There is no file absent.csv"),
        ({"${a}.csv": ""}, {"table": "${a}.csv"}, "for a variable"),
        ({"dvc.yaml": "stages: {a: {cmd: ls}}"}, {}, "without rewriting it"),
        ({"dvc.yaml": "stages: [\n"}, {}, "not valid YAML"),
        ({"dvc.yaml": "stages:\n  a:\n    comand: ls\n"}, {}, "DVC reports"),
        ({"params.yaml": "- 1\n"}, {}, "name: value"),
        ({"params.yaml": "steelyard: 1\n"}, {}, "key already"),
        ({"artifacts/check/mine": "", "steelyard-artifacts": ""}, {}, "both in use"),
        ({".gitignore": "*.lock\n"}, {}, "Git ignores dvc.lock"),
        ({"schemas": ""}, {}, "Cannot write"),
    ],
)
def test_a_refusal_leaves_nothing_behind(repo, files, options, message):
    write(files)
    before = contents(repo.path), repo.run("git", "status", "--short")
    assert message in init(**options)["error"]
    assert (contents(repo.path), repo.run("git", "status", "--short")) == before


def test_outside_git_it_says_what_to_run(repo):
    os.chdir(repo.home)
    assert "git init" in init(table=str(repo.path / "loans.csv"))["error"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "a:\n  y: 2\n"),
        ("# note", "# note\na:\n  y: 2\n"),
        ("a:\nb: 1\n", "a:\n  y: 2\nb: 1\n"),
        ("\ufeffa:\r\n x: 1", "\ufeffa:\r\n x: 1\r\n y: 2\r\n"),
        ("---\nb: 1\n...\n", "---\nb: 1\na:\n  y: 2\n...\n"),
        ("a:\n  x: |\n    ls\n    # text\nb: 1\n", "a:\n  x: |\n    ls\n    # text\n  y: 2\nb: 1\n"),
        ("a:\n  x: &n 1\nb: *n\n", "a:\n  x: &n 1\n  y: 2\nb: *n\n"),
    ],
)
def test_appending_keeps_every_byte(text, expected):
    assert append_entries(text, "a", "y: 2\n", "file") == expected


@pytest.mark.parametrize("text", ["a: {}\n", "{b: 1}\n", "a: 3\n", "a:\n- 1\n"])
def test_appending_refuses_what_it_would_have_to_rewrite(text):
    with pytest.raises(SettingsError, match="without rewriting"):
        append_entries(text, "a", "y: 2\n", "file")
