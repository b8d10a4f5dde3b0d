"""Oversized input is refused quickly. Each run has a cap on its memory and its time."""

import gzip
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from makers import blobs

from steelyard._utils import memory

MEMORY, SECONDS = 3 * 2**30, 20  # of address space, and of processor time
ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 13)
)


def refusal(line, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    # Each thread reserves address space, so their number must not grow with the machine.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    words = [sys.executable, "-m", "steelyard", *line.split()]
    done = subprocess.run(words, capture_output=True, text=True, preexec_fn=cap, env=environment)
    assert done.returncode == status, done.stderr
    assert len(done.stderr) < 500
    return done.stderr


@pytest.mark.parametrize("kind", ["numbers", "text"])
def test_parquet_that_unpacks_to_gigabytes(here, kind):
    rows = 10**6
    text = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["x" * 10_000])
    columns = {"text": text} if kind == "text" else {f"x{n}": np.zeros(rows) for n in range(10)}
    Path("big").mkdir()
    pq.write_table(
        pa.table(columns | {"label": np.zeros(rows, np.int8)}), "big/0.parquet", store_schema=False
    )
    for number in range(1, 400):
        Path(f"big/{number}.parquet").hardlink_to("big/0.parquet")
    for name in ["big"] + ["big/0.parquet"] * (kind == "text"):
        message = refusal(f"balance {name} -t label -o o.csv", 3)
        assert "over the limit of" in message
        assert "Dask" in message


def test_gzip_that_unpacks_to_gigabytes(here):
    Path("big.csv.gz").write_bytes(gzip.compress(b"x,label\n") + gzip.compress(b"1,a\n" * 2**22) * 1000)
    assert "over the limit of" in refusal("balance big.csv.gz -t label -o o.csv", 3)


def test_a_sheet_with_one_far_cell(here):
    book = openpyxl.Workbook()
    for row in (["x", "label"], [1, "a"]):
        book.active.append(row)
    book.active["Z1048576"] = 1
    book.save("t.xlsx")
    assert "column Z and row 1,048,576" in refusal("balance t.xlsx -t label -o o.csv", 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("validate t.csv --schema params.yaml", "aliases expand past the limit"),
        ("stage validate", "aliases expand past the limit"),
        ("balance t.csv -t label -o o.csv -S counts=" + "[" * 5000, "deeper than the limit"),
        ("balance t.csv -t label -o o.csv -S counts=&a[*a]", "cannot be read|not valid YAML"),
    ],
    ids=["schema", "params", "nesting", "cycle"],
)
def test_yaml_that_expands(here, line, message):
    blobs().to_csv("t.csv", index=False)
    Path("params.yaml").write_text(ALIASES)
    found = refusal(line, 2)
    assert any(part in found for part in message.split("|"))


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": "900", "memory.current": "700", "memory.stat": "anon 1\ninactive_file 100"}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "500", "a/memory.current": "200"}),
        (
            "4:memory:/docker/x",
            {"memory/memory.limit_in_bytes": "1000", "memory/memory.usage_in_bytes": "700"},
        ),
    ],
)
def test_a_containers_memory_limit_and_use_count(here, monkeypatch, own, files):
    for name, text in {"own": own, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(memory, "CGROUPS", here)
    monkeypatch.setattr(memory, "OWN_CGROUPS", here / "own")
    assert memory.available() == 300
