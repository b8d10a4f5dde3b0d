import io
import threading

import pytest

from steelyard._utils import progress, threads


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_work_runs_on_as_many_threads_as_the_limit_and_comes_back_in_order(limit):
    together = threading.Barrier(limit, timeout=30)

    def work(number):
        together.wait()
        return number, threading.get_ident(), threads.count()

    with threads.limit(limit):
        numbers, used, inner = zip(*threads.each(work, range(6 * limit)), strict=True)
    assert (list(numbers), len(set(used)), set(inner)) == (list(range(6 * limit)), limit, {1})


def test_an_error_ends_the_work():
    done = []
    with threads.limit(2), pytest.raises(ZeroDivisionError):
        threads.each(lambda number: done.append(1 / number), range(1000))
    assert len(done) < 10


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_gets_a_bar_on_a_terminal_only(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    with progress.shown():
        assert threads.each(abs, range(5), "Counting") == list(range(5))
    assert "Counting" in stream.getvalue() if terminal else not stream.getvalue()
