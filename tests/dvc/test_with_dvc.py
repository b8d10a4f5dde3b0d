"""One repository under real DVC. Each test starts from its first commit."""

import json
import re
import shlex
import shutil
from dataclasses import replace

import pytest
from repos import Repo, contents, loans

from steelyard import load_release
from steelyard.dvc.graph import ORDER


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("dvc"))
    loans().to_csv(repo.path / "loans.csv", index=False)
    repo.run("steelyard", "init", "loans.csv", "--target", "label", "--train", "-S", "trees=10")
    assert repo.repro() == list(ORDER)
    repo.commit()
    return repo


@pytest.fixture
def repo(reproduced):
    yield reproduced
    reproduced.run("git", "reset", "-q", "--hard")
    reproduced.run("dvc", "checkout", "--force")


def test_a_second_run_does_nothing_whatever_the_threads(repo):
    repo.edit("params.yaml", "threads: null", "threads: 1")
    repo.edit("params.yaml", "workers: null", "workers: 3")
    assert repo.repro() == []
    assert repo.run("git", "status", "--short") == " M params.yaml\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "stages"),
    [
        ("params.yaml", "trees: 10", "trees: 11", ["train"]),
        ("params.yaml", "enforce: true", "enforce: false", ["release", "train"]),
        ("params.yaml", "folds: 5", "folds: 4", ["oversample"]),
        ("schemas/loans.yaml", "# A pandera", "# Our", list(ORDER)),
    ],
)
def test_a_change_reruns_only_what_it_affects(repo, name, old, new, stages):
    repo.edit(name, old, new)
    assert repo.repro() == stages


def test_a_new_ratio_shows_in_the_diffs_and_the_old_one_returns_from_the_run_cache(repo):
    repo.edit("params.yaml", "ratio: 1.0", "ratio: 0.5")
    assert repo.repro() == ["oversample", "check", "release", "train"]
    release = load_release(repo.path / "artifacts/release")
    diff = repo.json("dvc", "metrics", "diff", "--json")
    assert diff["artifacts/check/metrics.json"]["synthetic_rows"]["diff"] < 0
    assert release.id.startswith(diff["artifacts/train/scores.json"]["release"]["new"])
    plots = repo.json("dvc", "plots", "diff", "--json")
    assert not plots.get("errors")
    assert len((repo.path / "artifacts/train/plots/confusion.csv").read_text().splitlines()) == 1 + len(
        release.test
    )
    assert sorted(plots["data"]) == ["confusion", "drift", "fidelity", "precision_recall", "roc"]
    assert all(sorted(plot[0]["revisions"]) == ["HEAD", "workspace"] for plot in plots["data"].values())
    repo.edit("params.yaml", "ratio: 0.5", "ratio: 1.0")
    assert repo.repro() == []


def test_after_a_failed_check_the_metrics_are_readable_and_nothing_can_train(repo):
    repo.edit("params.yaml", "variance_tolerance: 0.1 ", "variance_tolerance: 0.0 ")
    output = repo.run("dvc", "repro", status=None)
    assert "class 'bad': its variance went from" in output
    assert "exited with 4" in output
    assert not (repo.path / "artifacts/release").exists()
    assert json.loads((repo.path / "artifacts/check/metrics.json").read_text())["verdict"] == "fail"
    assert "fail" in repo.run("dvc", "metrics", "show").split()
    repo.run("dvc", "repro", "--single-item", "train", status=None)


def test_a_clone_pulls_the_release_from_a_folder_remote(repo, tmp_path):
    repo.run("dvc", "remote", "add", "--local", "store", str(tmp_path / "remote"))
    repo.run("dvc", "push", "--remote", "store")
    repo.run("git", "clone", "-q", ".", str(tmp_path / "clone"))
    clone = replace(repo, path=tmp_path / "clone")
    clone.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "remote"))
    clone.run("dvc", "pull")
    assert contents(clone.path / "artifacts/release") == contents(repo.path / "artifacts/release")
    assert clone.repro() == []


def test_queued_experiments_show_their_own_scores_and_verdicts(repo):
    sweep = "-S oversample.restore=true,false -S oversample.method=polynomial-fit-smote"
    repo.run("dvc", "exp", "run", "--queue", "--name", "sweep", *sweep.split())
    repo.run("dvc", "exp", "run", "--run-all")
    restored, plain = (repo.experiments()[name] for name in ("sweep-1", "sweep-2"))
    assert (restored["verdict"], plain["verdict"]) == ("pass", "fail")
    assert restored["tolerance_used"] <= 1 < plain["tolerance_used"]
    assert (restored["trained_on"], restored["balanced"]["roc_auc"] > 0.6) == (restored["table"], True)
    assert (plain.get("release"), plain.get("balanced", {}).get("roc_auc")) == (None, None)
    repo.run("dvc", "exp", "apply", "sweep-2")
    assert list(contents(repo.path / "artifacts/release")) == ["withheld.json"]


def test_the_tutorial_runs_as_written(tmp_path, hypothyroid):
    repo = Repo.create(tmp_path)
    shutil.copy(hypothyroid, repo.path)
    page = (hypothyroid.parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for language, text in re.findall(r"^```(sh|py)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        for words in map(shlex.split, text.splitlines()) if language == "sh" else [["python", "-c", text]]:
            printed = repo.run(*words)
    assert "hypothyroid" in printed
