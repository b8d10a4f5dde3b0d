import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import steelyard
from steelyard._utils import threads
from steelyard.neighbors import search
from steelyard.neighbors.distance import distances
from steelyard.neighbors.search import nearest, provably_safe
from steelyard.preprocessing.rows import Points


def points(numbers, codes=None):
    codes = np.zeros((numbers.shape[0], 0)) if codes is None else codes
    return Points(numbers.astype(np.float64), codes.astype(np.int32))


def spiked(numbers, draw, share, size):
    return np.where(draw.random((len(numbers), 1)) < share, numbers * size, numbers)


NUMBERS = {
    "uniform": lambda draw, shape: draw.random(shape),
    "sorted": lambda draw, shape: np.sort(draw.random(shape), axis=0),
    "integers": lambda draw, shape: draw.integers(4, size=shape) / 3,
    "flags": lambda draw, shape: draw.random(shape) < 0.05,
    "copies": lambda draw, shape: draw.random((7, shape[1]))[draw.integers(7, size=shape[0])],
    "constant": lambda draw, shape: np.full(shape, 0.3),
    "near ties": lambda draw, shape: draw.integers(3, size=shape) + draw.normal(size=shape) * 1e-15,
    "grid ties": lambda draw, shape: draw.integers(3, size=shape) + draw.normal(size=shape) * 1e-4,
    "offset": lambda draw, shape: draw.random(shape) + 1e6,
    "outliers": lambda draw, shape: spiked(draw.normal(size=shape) * 1e-7, draw, 0.02, 1e7),
    "clusters": lambda draw, shape: draw.integers(2, size=(shape[0], 1)) + draw.random(shape) * 1e-9,
    "heavy tails": lambda draw, shape: draw.standard_cauchy(shape),
    "wide range": lambda draw, shape: draw.random(shape) * 1e5,
    "underflow": lambda draw, shape: draw.random(shape) * 1e-161,
    "overflow": lambda draw, shape: spiked(draw.normal(size=shape), draw, 0.1, 1e154),
}


def table(kind, draw, rows, numbers, codes):
    levels = draw.choice([2, 5, 100_000], size=codes)
    return points(NUMBERS[kind](draw, (rows, numbers)), draw.integers(-1, levels, size=(rows, codes)))


@np.errstate(over="ignore")
def all_pairs(queries, references):
    squared = np.zeros((len(queries), len(references)))
    for ours, theirs in zip(queries.numbers.T, references.numbers.T, strict=True):
        squared += (ours[:, None] - theirs) ** 2
    return squared + (queries.codes[:, None] != references.codes).sum(axis=2)


def brute_force(queries, references, k, own=None):
    index, squared = np.full((len(queries), k), -1), np.full((len(queries), k), np.inf)
    for row, pairs in enumerate(all_pairs(queries, references)):
        order = np.argsort(pairs, kind="stable")
        order = order[order != (-1 if own is None else own[row])][:k]
        index[row, : len(order)], squared[row, : len(order)] = order, pairs[order]
    return index, squared


def assert_same(found, expected):
    np.testing.assert_array_equal(found[0], expected[0], strict=True)
    np.testing.assert_array_equal(found[1], expected[1], strict=True)


def sparse(dense):
    return Points(csr_array(dense.numbers), dense.codes)


@pytest.fixture(params=["plain", "compiled", "ordered"])
def path(request, monkeypatch):
    monkeypatch.setattr(search, "_is_small", lambda *_: request.param == "plain")
    if request.param == "ordered":
        monkeypatch.setattr(
            "steelyard.neighbors.compiled.kernel._worth_ordering", lambda width, *_: width > 0
        )


def test_ties_go_to_the_earlier_row_and_spare_places_are_padded(path):
    line = points(np.array([[0], [1], [2], [1]]), np.array([[0], [0], [0], [7]]))
    found = nearest(line[1:2], line, 4, np.array([1]))
    assert found.index.tolist() == [[0, 2, 3, -1]]
    assert found.squared.tolist() == [[1, 1, 1, np.inf]]


@pytest.mark.parametrize("kind", NUMBERS)
def test_nearest_equals_brute_force(path, kind):
    draw = np.random.default_rng(1)
    for numbers, codes in [(1, 0), (2, 0), (3, 1), (7, 0), (30, 0), (13, 4)]:
        rows = table(kind, draw, draw.integers(2, 1500), numbers, codes)
        own = draw.integers(len(rows), size=draw.integers(1, 200))
        k, queries = int(draw.choice([1, 2, 5, 10])), rows[own]
        own[::3] = -1
        assert_same(nearest(queries, rows, k, own), brute_force(queries, rows, k, own))


@pytest.mark.parametrize("kind", NUMBERS)
def test_queries_may_lie_anywhere(path, kind):
    draw = np.random.default_rng(2)
    a, b = table(kind, draw, 300, 4, 0), table("uniform", draw, 500, 4, 0)
    assert_same(nearest(a, b, 3), brute_force(a, b, 3))
    assert_same(nearest(b, a, 3), brute_force(b, a, 3))


@pytest.mark.parametrize(
    ("rows", "numbers", "codes", "k"),
    [
        (1, 2, 1, 3),
        (5, 0, 0, 2),
        (600, 0, 6, 5),
        (65, 3, 0, 70),
        (700, 5, 1, 300),
        (99, 999, 0, 5),
        (70, 1, 300, 5),
    ],
)
def test_self_search_in_odd_shapes(path, rows, numbers, codes, k):
    data, own = table("uniform", np.random.default_rng(3), rows, numbers, codes), np.arange(rows)
    assert_same(nearest(data, data, k, own), brute_force(data, data, k, own))


def test_empty_sides(path):
    data = table("uniform", np.random.default_rng(4), 3, 2, 1)
    assert_same(nearest(data[:0], data, 2), brute_force(data[:0], data, 2))
    assert_same(nearest(data, data[:0], 2), brute_force(data, data[:0], 2))
    assert provably_safe(data[:0], data, 1, 1).shape == (0,)
    assert distances(data[:0], data[:1]).shape == (0,)


def test_layout_and_threads_change_nothing(path):
    data, own = table("integers", np.random.default_rng(5), 2000, 6, 2), np.arange(2000)
    expected = brute_force(data, data, 5, own)
    for count, layout in enumerate(
        [np.array, np.asfortranarray, lambda a: np.repeat(a, 2, axis=1)[:, ::2]], 1
    ):
        laid = Points(layout(data.numbers), layout(data.codes))
        laid.numbers.flags.writeable = laid.codes.flags.writeable = own.flags.writeable = False
        with threads.limit(count):
            assert_same(nearest(laid, laid, 5, own), expected)


@pytest.mark.parametrize(
    ("kind", "numbers"), [("uniform", 2), ("integers", 5), ("outliers", 20), ("sorted", 20)]
)
def test_large_tables(kind, numbers):
    draw = np.random.default_rng(6)
    data = table(kind, draw, 40_001, numbers, 0)
    found, some = nearest(data, data, 5, np.arange(len(data))), draw.integers(len(data), size=30)
    assert_same((found.index[some], found.squared[some]), brute_force(data[some], data, 5, some))


def test_a_full_log_is_settled(monkeypatch):
    monkeypatch.setattr(search, "_is_small", lambda *_: False)
    draw = np.random.default_rng(7)
    queries, references = table("uniform", draw, 64, 20, 0), table("uniform", draw, 30_000, 20, 0)
    assert_same(nearest(queries, references, 200), brute_force(queries, references, 200))


@pytest.mark.parametrize("kind", ["uniform", "sorted", "integers", "copies", "outliers"])
@pytest.mark.parametrize(("j", "m"), [(5, 1), (1, 3), (1, 1)])
def test_sheltered_follows_its_definition(path, kind, j, m):
    data = table(kind, np.random.default_rng(8), 600, 3, 1)
    for count in (0, 3, 60):
        rows, aliens = data[count:], data[np.arange(count) * 7]
        radius = brute_force(rows, aliens, j)[1][:, -1:]
        nearer = (all_pairs(rows, rows) < radius) & ~np.eye(len(rows), dtype=bool)
        np.testing.assert_array_equal(provably_safe(rows, aliens, j, m), nearer.sum(axis=1) >= m)


@pytest.mark.parametrize("kind", NUMBERS)
def test_sparse_equals_dense(kind):
    draw = np.random.default_rng(9)
    data = points(table(kind, draw, 300, 20, 0).numbers * (draw.random((300, 20)) < 0.15))
    own, thin = np.arange(300), sparse(data)
    assert_same(nearest(thin, thin, 5, own), brute_force(data, data, 5, own))
    assert_same(nearest(data[:9], thin, 2), brute_force(data[:9], data, 2))
    np.testing.assert_array_equal(
        provably_safe(thin[30:], thin[:30], 5, 1), provably_safe(data[30:], data[:30], 5, 1)
    )
    centre = points(draw.random((1, 20)))
    np.testing.assert_array_equal(distances(thin, centre), all_pairs(data, centre)[:, 0])


def test_sparse_columns_are_never_made_dense():
    draw = np.random.default_rng(10)
    data = points(draw.random((2000, 10)) * (draw.random((2000, 10)) < 0.5))
    thin = csr_array(data.numbers)
    wide = Points(csr_array((thin.data, thin.indices * 10**6, thin.indptr), (2000, 10**7)), data.codes)
    assert_same(nearest(wide[:50], wide, 3), brute_force(data[:50], data, 3))


def test_distances_add_from_left_to_right():
    draw = np.random.default_rng(11)
    a, b = table("heavy tails", draw, 400, 200, 3), table("uniform", draw, 400, 200, 3)
    np.testing.assert_array_equal(distances(a, b), all_pairs(a, b).diagonal())
    np.testing.assert_array_equal(distances(a, b[:1]), all_pairs(a, b[:1])[:, 0])


SCRIPT = """
import hashlib, sys
import numpy as np
from steelyard.preprocessing.rows import Points
from steelyard.neighbors.search import nearest
draw, rows = np.random.default_rng(0), int(sys.argv[1])
data = Points(draw.random((rows, 9)), draw.integers(3, size=(rows, 2), dtype=np.int32))
found = nearest(data, data, 5, np.arange(rows))
print(hashlib.sha256(b"".join(found)).hexdigest(), *sorted({"numba", "scipy"} & set(sys.modules)))
"""


def run(rows, folder=None, **settings):
    command = [sys.executable, "-c", SCRIPT, str(rows)]
    done = subprocess.run(command, env=os.environ | settings, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_small_jobs_import_neither_numba_nor_scipy():
    assert run(4000)[1:] == []


def test_a_generic_cpu_agrees_and_caches_outside_an_unwritable_package(tmp_path):
    package = tmp_path / "steelyard"
    shutil.copytree(Path(steelyard.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (
        package / "neighbors" / "compiled" / "__pycache__"
    ).touch()  # a file in the folder's place stops even root
    home = tmp_path / "home"
    settings = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    generic = run(12_000, tmp_path, NUMBA_CPU_NAME="generic", **settings)
    assert "numba" in generic
    assert generic == run(12_000)
    assert list(home.rglob("kernel*.nbc"))
