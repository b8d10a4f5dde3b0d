"""A run's outputs are one transaction, and each artifact knows what made it."""

import errno
import json
import os
import stat
import sys
from pathlib import Path

import pandas as pd
import pytest
from repos import contents, loans, run_stages

from steelyard import FidelityError, SettingsError, load_release
from steelyard._utils.yaml import dump_yaml
from steelyard.cli import outputs as cli_outputs
from steelyard.dvc.graph import ORDER, RepoLayout, dvc_file

BALANCE = "balance loans.csv -t label -o o.csv"
EVERYTHING = f"{BALANCE} --test-size 0.25 --lineage sub/lineage.csv --report report.json --force"


@pytest.fixture(autouse=True)
def table(here):
    loans().to_csv("loans.csv", index=False)


@pytest.mark.parametrize(("call", "failing"), [("open", 1), ("open", 3), ("replace", 2), ("replace", 6)])
def test_outputs_change_together_or_not_at_all(command, here, monkeypatch, call, failing):
    command(EVERYTHING)
    before, real, calls = contents(here), getattr(Path, call), []

    def flaky(path, *arguments, **keywords):
        if call == "replace" or arguments[:1] == ("wb",):
            calls.append(path)
            if len(calls) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(Path, call, flaky)
    assert "No space left" in command(f"{EVERYTHING} --seed 1", 1)
    assert contents(here) == before


def test_no_moment_has_old_outputs_beside_new_ones(command, monkeypatch):
    command(EVERYTHING)
    old, real, seen = {name: Path(name).read_bytes() for name in ("o.csv", "o.test.csv")}, Path.replace, []

    def watched(path, target):
        moved = real(path, target)
        seen.append({Path(name).read_bytes() == was for name, was in old.items() if Path(name).exists()})
        return moved

    monkeypatch.setattr(Path, "replace", watched)
    command(f"{EVERYTHING} --seed 1")
    assert {True, False} not in seen
    assert seen[-1] == {False}


def test_a_stale_companion_stops_the_run(command, here):
    command(EVERYTHING)
    before = contents(here)
    assert "o.test.csv would not belong to the new o.csv" in command(f"{BALANCE} --force", 2)
    assert contents(here) == before


def test_of_two_runs_at_once_one_is_refused(command, monkeypatch):
    real = cli_outputs.choose_method

    def overtaken(*arguments):
        Path("o.csv").write_text("the other run's")
        return real(*arguments)

    monkeypatch.setattr(cli_outputs, "choose_method", overtaken)
    assert "o.csv exists" in command(f"{BALANCE} --test-size 0.25", 2)
    assert sorted(map(str, Path().iterdir())) == ["loans.csv", "o.csv"]
    assert Path("o.csv").read_text() == "the other run's"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_force_replaces_a_link_and_not_the_cache_behind_it(command, link):
    Path("cached").write_text("the earlier version")
    link(Path("o.csv"), "cached")
    command(f"{BALANCE} --force")
    assert Path("cached").read_text() == "the earlier version"
    assert not Path("o.csv").is_symlink()


def test_a_plain_file_keeps_its_mode(command):
    Path("o.csv").touch(0o600)
    command(f"{BALANCE} --force")
    assert stat.S_IMODE(Path("o.csv").stat().st_mode) == 0o600


def test_writing_works_by_the_rules_of_windows(command, monkeypatch):
    import fcntl

    real_open, real_sync = os.open, os.fsync

    def no_folders(path, *arguments, **keywords):
        if not keywords and Path(path).is_dir():
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, *arguments, **keywords)

    def only_writable(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        real_sync(descriptor)

    monkeypatch.setattr(os, "open", no_folders)
    monkeypatch.setattr(os, "fsync", only_writable)
    for _ in range(2):
        command(EVERYTHING)
    assert len(pd.read_csv("o.test.csv")) in range(99, 103)


def test_files_for_people_hold_no_formulas_and_data_files_are_left_alone(command, here):
    table = loans().astype({"age": object})
    table.loc[3, "age"], table.loc[5, "age"], table["=note"] = "=1+1", "@SUM(A1)", "=A1"
    table.to_csv("loans.csv", index=False)
    Path("s.yaml").write_text("columns: {age: {dtype: int64}}")
    command("validate loans.csv --schema s.yaml --failures f.csv", 3)
    command(f"{BALANCE} --set-aside 0.1")
    with pytest.raises(ValueError, match="failures"):
        run_stages(here)
    for name in ("f.csv", "artifacts/validate/failures.csv"):
        assert pd.read_csv(name)["value"].tolist() == ["'=1+1", "'@SUM(A1)"]
    assert set(pd.read_csv("o.set-aside.csv")["'=note"]) == {"'=A1"}
    assert set(pd.read_csv("o.csv")["=note"]) == {"=A1"}


@pytest.mark.parametrize(
    ("stages", "change", "message"),
    [
        (
            ["check"],
            {"method": "smote"},
            "oversample was made with oversample.method 'copula', which is now 'smote'",
        ),
        (["release"], {"variance_tolerance": 0.5}, "check was made with check.variance_tolerance 0.1"),
        (["oversample"], {"rule": "enn"}, "clean was made with clean.rule 'xie'"),
        (["normalize"], {"categorical": "age"}, "validate was made with validate.categorical"),
        (["split", "clean"], {"test_size": 0.4}, "normalize was made with split.test_size 0.25"),
        (["train"], {"seed": 1}, "with seed 0"),
    ],
)
def test_a_stage_refuses_what_other_settings_made(here, stages, change, message):
    run_stages(here)
    with pytest.raises(SettingsError, match=message):
        run_stages(here, stages, **change)


def test_a_stage_refuses_what_other_inputs_made(here):
    Path("s.yaml").write_text("columns: {age: {ge: 0}}")
    run_stages(here, schema="s.yaml")
    loans(seed=1).to_csv("loans.csv", index=False)
    with pytest.raises(SettingsError, match=r"not made from loans\.csv as it is now"):
        run_stages(here, ["release"], schema="s.yaml")
    with pytest.raises(SettingsError, match="split was made before the input changed"):
        run_stages(here, ["validate", "oversample"], schema="s.yaml")
    Path("s.yaml").write_text("columns: {age: {ge: 1}}")
    with pytest.raises(SettingsError, match="validate was made before the schema changed"):
        run_stages(here, ["split"], schema="s.yaml")


@pytest.mark.parametrize(
    "rules",
    [
        "from age_limits import LEAST\ndef adult(age): return age >= LEAST",
        "def adult(age):\n    from age_limits import LEAST\n    return age >= LEAST",
    ],
)
def test_a_module_that_the_schema_imports_must_be_a_dep(here, rules):
    Path("schemas").mkdir()
    Path("age_limits.py").write_text("LEAST = 18")
    Path("schemas/s.py").write_text(
        f"import pandera.pandas as pa\n{rules}\n"
        "S = pa.DataFrameSchema({'age': pa.Column(checks=pa.Check(adult))})"
    )
    graph, path = dvc_file(RepoLayout(), ORDER), list(sys.path)
    Path("dvc.yaml").write_text(dump_yaml(graph))
    with pytest.raises(SettingsError, match=r"deps of validate, oversample, release:\n    - age_limits\.py"):
        run_stages(here, schema="schemas/s.py:S")
    assert not Path("artifacts/validate").exists()
    del sys.modules["age_limits"]
    for stage in graph["stages"].values():
        stage["deps"].append("age_limits.py")
    Path("dvc.yaml").write_text(dump_yaml(graph))
    assert load_release(run_stages(here, schema="schemas/s.py:S")).passed
    assert sys.path == path
    sys.modules.pop("age_limits", None)


def test_an_experiment_that_fails_the_check_ends_with_its_verdict_and_no_table(here, monkeypatch):
    monkeypatch.setenv("DVC_EXP_BASELINE_REV", "0" * 40)
    release = run_stages(here, ORDER, variance_tolerance=0)
    assert list(contents(release)) == ["withheld.json"]
    assert json.loads(Path("artifacts/train/scores.json").read_text())["balanced"]["roc_auc"] is None
    with pytest.raises(FidelityError, match="Nothing is released"):
        load_release(release)
    monkeypatch.delenv("DVC_EXP_BASELINE_REV")
    with pytest.raises(FidelityError, match="its variance went from"):
        run_stages(here, ["train"], variance_tolerance=0)
