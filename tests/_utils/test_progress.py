import pytest

from steelyard._utils import progress


@pytest.mark.parametrize("patience", [-1, 99])
@pytest.mark.parametrize("total", [2, 5, 9])
def test_a_bar_passes_every_value_whatever_its_total(total, patience, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.shown():
        assert list(progress.track(iter(range(5)), total, "Working")) == [0, 1, 2, 3, 4]
    assert ("Working" in capsys.readouterr().err) == (patience < 0)
