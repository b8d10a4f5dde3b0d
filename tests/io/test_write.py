import csv
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from steelyard._utils import threads
from steelyard.errors import DataError, SettingsError
from steelyard.io.parquet import to_arrow, to_frame
from steelyard.io.read import read_table
from steelyard.io.write import check_format, write_table

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "xlsx"]
RISKY = ["=1+1", "https://example.org", "{=A1}", "<r><t>x</t></r>", "_x0041_", "@a"]
TEXTS = ["a,b", 'say "x"', "two\nlines", "a\tb", "a;b", "NA", "é", None, *RISKY]
ARROW = pa.table(
    {
        "int8": pa.array([1, 2], pa.int8()),
        "gaps": pa.array([2**63 + 1, None], pa.uint64()),
        "float32": pa.array([0.1, None], pa.float32()),
        "flag": [True, None],
        "level": pa.array(["a", None]).dictionary_encode(),
        "moment": pa.array([1, None], pa.timestamp("ms", "Europe/Berlin")),
        "day": [date(1, 1, 1), None],
        "price": [Decimal("12345678901234567890.12"), None],
        "list": [[2**60 + 1, None], None],
        "record": [{"a": 1}, None],
        "bytes": [b"\xff", None],
    }
)


def table(rows):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "float": random.normal(size=rows) * 10.0 ** random.integers(-30, 30, rows),
            "wide, gappy": pd.Series(random.integers(-(2**63), 2**63, rows), dtype="Int64").shift(),
            "count": random.integers(0, 9, rows),
            "flag": random.random(rows) < 0.5,
            "zip": [f"{number:05}" for number in range(rows)],
            "text": pd.array([TEXTS[number % len(TEXTS)] for number in range(rows)], "str"),
        }
    )


@pytest.mark.parametrize("extension", FORMATS)
def test_blocks_read_back_as_the_frame(tmp_path, extension):
    frame, path = table(200), tmp_path / f"t.{extension}"
    write_table(iter([frame[:0], frame[:70], frame[70:]]), path)
    read, failures = read_table(path)
    assert_frame_equal(read, frame, check_exact=True)
    assert failures.empty
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("extension", FORMATS)
def test_same_bytes_whatever_the_threads_or_name(tmp_path, extension):
    frame = table(50 if extension == "xlsx" else 40_000)
    for count in (1, 3):
        with threads.limit(count):
            write_table(frame, tmp_path / f"{count}.{extension}")
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1


def test_no_clock_in_gzip_or_xlsx(tmp_path):
    write_table(table(3), tmp_path / "t.csv.gz")
    write_table(table(3), tmp_path / "t.xlsx")
    assert (tmp_path / "t.csv.gz").read_bytes()[4:8] == bytes(4)
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert {member.date_time[0] for member in book.infolist()} == {1980}
        assert book.read("docProps/core.xml").count(b"2000-01-01T00:00:00Z") == 2


def test_csv_spelling(tmp_path):
    frame = pd.DataFrame(
        {
            "whole": [1.0, -0.0, np.nan],
            "single": np.array([0.1, 1e20, np.inf], np.float32),
            "day": pd.to_datetime(["2020-01-01", None, "2020-01-03"]),
            "level": pd.Categorical([1, 2, None]),
            7: ["a b", "a,b", 3],
        }
    ).set_axis([5, 6, 7])
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == (
        'whole,single,day,level,7\n1.0,0.1,2020-01-01,1,a b\n-0.0,1e+20,,2,"a,b"\n,inf,2020-01-03,,3\n'
    )


def test_any_text_is_read_back_by_the_csv_module(tmp_path):
    random = np.random.default_rng(0)
    cells = ["".join(random.choice(list('a," \r\n\t;é'), random.integers(0, 5))) for _ in range(500)]
    write_table(pd.DataFrame({"x": cells}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[cell] for cell in ["x", *cells]]


def test_parquet_types_survive(tmp_path):
    pq.write_table(ARROW, tmp_path / "in.parquet")
    frame, _ = read_table(tmp_path / "in.parquet")
    write_table(frame, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(tmp_path / "in.parquet"))
    assert_frame_equal(read_table(tmp_path / "out.parquet")[0], frame)
    assert pd.read_parquet(tmp_path / "out.parquet")["gaps"][0] == 2**63 + 1


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_parquet_types_keep_their_digits_in_other_formats(tmp_path, extension):
    write_table(to_frame(ARROW), tmp_path / f"t.{extension}")
    frame, _ = read_table(tmp_path / f"t.{extension}", dict.fromkeys(ARROW.column_names, "text"))
    assert frame.loc[0, ["gaps", "float32", "day", "price", "list"]].tolist() == [
        str(2**63 + 1),
        "0.1",
        "0001-01-01",
        "12345678901234567890.12",
        f"[{2**60 + 1}, None]",
    ]


def test_batches_lose_no_values():
    frame = pd.concat([to_frame(batch) for batch in ARROW.to_batches(1)], ignore_index=True)
    assert to_arrow(frame).to_pylist() == ARROW.to_pylist()


def test_pandas_dtypes_survive_even_without_missing_values(tmp_path):
    dtypes = ["Int64", "UInt8", "Float32", "boolean", "category", "string", "float32", "datetime64[us]"]
    frame = pd.DataFrame({dtype: pd.Series([0, 1]).astype(dtype) for dtype in dtypes})
    write_table(frame, tmp_path / "t.parquet")
    read, _ = read_table(tmp_path / "t.parquet")
    assert_frame_equal(read, frame)
    read.iloc[0] = read.iloc[1]
    assert len(read.drop_duplicates()) == 1


@pytest.mark.parametrize(
    ("index", "kept"),
    [
        (pd.Index([7, 3, 4]), []),
        (pd.Index([7, 3, 5], name="id"), ["id"]),
        (pd.RangeIndex(5, 8, name="id"), ["id"]),
        (pd.Index(["a", "b", "c"]), ["index"]),
    ],
)
def test_stored_index(tmp_path, index, kept):
    pd.DataFrame({"x": [1, 2, 3]}, index).to_parquet(tmp_path / "t.parquet")
    frame, _ = read_table(tmp_path / "t.parquet")
    assert frame.to_dict("list") == {"x": [1, 2, 3], **{name: list(index) for name in kept}}
    assert frame.index.equals(pd.RangeIndex(3))


def test_sheet_text_is_never_a_formula_or_link(tmp_path):
    write_table(pd.DataFrame({"=x": RISKY}), tmp_path / "t.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.data_type, cell.hyperlink) for cell in cells] == [("s", None)] * (len(RISKY) + 1)


def test_sheet_dates(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 4], "day": [datetime(2020, 1, 1), None, datetime(2021, 2, 3, 4, 5, 6)]})
    write_table(frame, tmp_path / "t.xlsx")
    assert_frame_equal(read_table(tmp_path / "t.xlsx")[0], frame.astype({"day": "datetime64[us]"}))


FULL_DISK = """
import pathlib, resource, sys, numpy, pandas
from steelyard.errors import SteelyardError
from steelyard.io.write import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        write_table(pandas.DataFrame(numpy.random.default_rng(0).random((2000, 5))), path)
    except SteelyardError as error:
        print(error)
"""


def test_a_full_disk_leaves_the_earlier_outputs(tmp_path):
    for extension in FORMATS:
        (tmp_path / f"t.{extension}").write_text("old")
    run = subprocess.run([sys.executable, "-c", FULL_DISK, tmp_path], capture_output=True, text=True)
    assert (run.stdout.count("Cannot write"), run.stderr) == (len(FORMATS), "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * len(FORMATS)


def test_refusals_write_nothing(tmp_path, snapshot):
    attempts = [
        lambda: check_format(tmp_path / "t.xlsx", rows=2**20),
        lambda: check_format(tmp_path / "t.xlsx", columns=2**14 + 1),
        lambda: write_table(table(3), tmp_path / "t.xls"),
        lambda: write_table(pd.DataFrame({"note": ["a", "a" * 2**15]}), tmp_path / "t.xlsx"),
        lambda: write_table(pd.DataFrame({"mixed": [1, "a"]}), tmp_path / "t.parquet"),
        lambda: write_table([table(3), table(3).iloc[:, ::-1]], tmp_path / "t.csv"),
        lambda: write_table([], tmp_path / "t.csv"),
    ]
    messages = []
    for attempt in attempts:
        with pytest.raises((DataError, SettingsError)) as refusal:
            attempt()
        messages.append(f"{refusal.typename}: {refusal.value}\n".replace(f"{tmp_path}/", ""))
    snapshot("files_not_written", "".join(messages))
    assert not list(tmp_path.iterdir())
