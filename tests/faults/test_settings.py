"""A setting takes effect, or is refused, or is reported as ignored."""

import pytest
from makers import blobs

import steelyard
from steelyard.selection.candidates import grid_candidates
from steelyard.settings import Settings


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check t.csv t.csv -t label -S schema=s.yaml", "'schema' has no effect on `steelyard check`"),
        ("check t.csv t.csv -t label -S ratio=0.5", "'ratio' has no effect"),
        ("schema t.csv -t label -o s.yaml -S method=smote", "'method' has no effect"),
        ("compare t.csv -t label -S normalized=true", "'normalized' has no effect"),
        ("init t.csv -t label -S trees=5", "'trees' has no effect"),
        ("balance t.csv -t label -o o.csv -S trees=5", "'trees' has no effect"),
        ("balance t.csv -t label -o o.csv -S folds=3", "'folds' has no effect"),
        ("balance t.csv -t label -o o.csv -S nonsense.ratio=0.5", "Did you mean 'oversample.ratio'?"),
        ("balance t.csv -t label -o o.csv -S k_neighbors=3", "Did you mean 'k'?"),
        ("balance t.csv -t label -o o.csv -S random_state=3", "Did you mean 'seed'?"),
    ],
)
def test_a_setting_that_a_command_cannot_use_is_an_error(command, line, message):
    blobs().to_csv("t.csv", index=False)
    assert message in command(line, 2)


def test_python_gets_the_same_hints():
    with pytest.raises(steelyard.SettingsError, match="'ratio' or 'counts'"):
        steelyard.balance(blobs(), "label", sampling_strategy=0.5)
    with pytest.raises(steelyard.SettingsError, match="Did you mean 'k'"):
        steelyard.Balancer().set_params(k_neighbors=3)


def test_a_setting_that_the_method_ignores_is_reported(caplog):
    assert (
        "The setting k has no effect with method copula."
        in steelyard.balance(blobs(), "label", k=3).report["notes"]
    )
    assert not any(
        "no effect" in note
        for note in steelyard.balance(blobs(), "label", k=3, method="smote").report["notes"]
    )
    steelyard.Balancer(overlap="off", rule="enn").fit_resample(blobs()[["x0"]], blobs()["label"])
    assert caplog.messages == ["The setting rule has no effect with overlap off."]


def test_equal_candidates_run_once():
    found = grid_candidates({"method": ["copula", "smote"], "k": [3, 5, 7]}, Settings())
    assert [one.name for one in found] == ["copula", "smote k=3", "smote k=5", "smote k=7"]
