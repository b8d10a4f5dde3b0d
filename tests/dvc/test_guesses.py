"""`init` guesses once, and what it wrote decides every later run."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from repos import loans, run_stages

from steelyard import load_release
from steelyard.dvc.init.guesses import settle_guesses
from steelyard.dvc.params import params_text, read_params
from steelyard.settings import SECTIONS, Settings
from steelyard.steps.run import Run


def guessed(table, **given):
    settings = Settings().changed(target="label", **given)
    return settle_guesses(Run(settings, table).data, settings)


def test_every_role_is_written_and_holds_for_next_month(tmp_path):
    wide = {f"measurement_{number}": np.random.default_rng(number).random(400) for number in range(20)}
    table = loans().drop(columns=["opened", "loan_id"]).assign(**wide)
    settings = guessed(table).settings
    (tmp_path / "params.yaml").write_text(params_text(settings, SECTIONS))
    assert read_params(tmp_path / "params.yaml") == settings
    first = Run(settings, table)
    assert first.data.roles == Run(Settings().changed(target="label"), table).data.roles
    assert (first.split.held_out == Run(Settings().changed(target="label"), table).split.held_out).all()

    # Guessed anew, these would be a row number and whole numbers.
    assert Run(settings, table.assign(age=np.arange(400), income=50.0)).data.roles == first.data.roles
    added = table.assign(note_id=np.arange(400), score=table["income"] ** 2).iloc[:, ::-1]
    assert (Run(settings, added).split.held_out == first.split.held_out).all()


@pytest.mark.parametrize("form", ["iso", "unix"])
def test_the_time_of_events_is_chosen_among_other_dates(form):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(10**7, size=400), "s")
    table = loans().assign(
        created=times.astype(str) if form == "iso" else (times - pd.Timestamp(0)).total_seconds(),
        dob=np.sort(times - pd.Timedelta(days=10_000)),
        closed=times.where(random.random(400) < 0.5),
    )
    settings, notes = guessed(table)
    assert settings.split.time == "created"
    assert any("'created' is taken for the time" in note for note in notes)


def test_no_time_is_written_where_it_would_do_harm():
    table = loans()
    ended = table.assign(opened=table["opened"].where(table["label"] == "good", "2019-01-01"))
    people = table.assign(who=np.random.default_rng(0).permutation(200)[np.arange(400) % 200] % 200)
    for rows, given, reason in [
        (ended, {}, "a class would have no test rows"),
        (people, {}, "each 'who' mostly have one label"),
        (table, {"group": "age"}, "would not stay together"),
    ]:
        settings, notes = guessed(rows, **given)
        assert settings.split.time is None
        assert any(reason in note for note in notes), notes
    assert guessed(people).settings.validate.entity == ("who",)


def test_the_report_counts_test_rows_of_the_reference_that_are_trained_on(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    shutil.copytree(run_stages(tmp_path), tmp_path / "approved")
    old = load_release(tmp_path / "approved").lineage.query("status == 'test'")["source_row"]
    for seed in (0, 1):
        new = load_release(run_stages(tmp_path, reference="approved", seed=seed)).lineage
        moved = new.query("status in ('real', 'deleted')")["source_row"].isin(old).sum()
        notes = json.loads(Path(tmp_path, "artifacts/check/report.json").read_text())["notes"]
        counted = [note.split()[0] for note in notes if "are training rows now" in note]
        assert counted == ([str(moved)] if seed else [])


def test_a_repeating_id_links_the_rows_of_a_release(tmp_path):
    table = loans().assign(loan_id=np.arange(400) // 2)
    table.to_csv(tmp_path / "loans.csv", index=False)
    release = load_release(run_stages(tmp_path, id="loan_id"))
    assert set(np.unique(release.units("unbalanced"), return_counts=True)[1]) == {2}
    assert not set(release.units("unbalanced")) & set(release.units("test"))
