"""Files as people have them give the right values, and no guess is silent."""

import uuid
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pyarrow
import pyarrow.parquet as pq
import pytest
from makers import blobs
from sklearn.linear_model import LogisticRegression

import steelyard
from steelyard import DataError
from steelyard.validation.schemas.load import load_schema

N, RANDOM = 150, np.random.default_rng(0)
AMOUNTS = RANDOM.integers(1000, 300_000, N) / 100


def balanced(table, name="t.csv", **settings):
    """The result of saving a table and balancing the file. The real rows come first."""
    if table is not None:
        table.to_csv(name, index=False)
    return steelyard.balance(name, **{"target": "label", "overlap": "off", "enforce": False} | settings)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(here):
    pass


@pytest.mark.parametrize("form", ["USD {}", "{}kg", "{}%", "${}", "{:,} EUR", "{} km/h", "-£{}"])
@pytest.mark.parametrize("source", ["file", "frame"])
def test_amounts_in_one_unit_are_numbers(form, source):
    table = blobs().assign(v=list(map(form.format, AMOUNTS)))
    result = balanced(table) if source == "file" else steelyard.balance(table, "label", overlap="off")
    assert result.table["v"][:N].tolist() == (AMOUNTS * (-1 if form[0] == "-" else 1)).tolist()
    assert result.report["roles"]["v"] == "numeric"
    assert any("written back, as plain numbers" in note for note in result.report["notes"])


def test_two_units_are_refused_and_an_unknown_one_needs_numeric():
    with pytest.raises(DataError, match=r"row 1 \('5 lb'\)"):
        balanced(blobs().assign(v=["5 lb", *map("{} kg".format, AMOUNTS[1:])]))
    table = blobs().assign(v=list(map("{}zorks".format, AMOUNTS)))
    assert balanced(table, numeric="v").table["v"][:N].tolist() == AMOUNTS.tolist()


@pytest.mark.parametrize("marker", ["-", "n.a.", "unknown", "Missing"])
def test_numbers_that_are_mostly_missing(marker):
    values = balanced(blobs().assign(v=np.where(np.arange(N) % 4, marker, AMOUNTS.astype(str)))).table["v"]
    assert values[:N].dropna().tolist() == AMOUNTS[::4].tolist()


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("season", ["2019-20", "2020-21", "2021-22"] * 50, "categorical"),
        ("shift", ["06:00:00", "14:00:00", "22:00:00"] * 50, "categorical"),
        ("job", [f"Senior analyst of team {n % 30}" for n in range(N)], "categorical"),
        ("deck", [*map(str, range(1, 17)), "A", "A", "C", "C", "C", "B", "B", "B", "A"] * 6, "categorical"),
        ("icd9", ["250.1", "250.10", "428.0"] * 50, "categorical"),
        ("passengerid", RANDOM.permutation(N * 9)[:N], "id"),
        ("EMPLOYEEID", RANDOM.permutation(N * 9)[:N], "id"),
        ("TicketNumber", [*range(1, N), N - 1], "id"),
        ("ZIP5", RANDOM.integers(10_000, 10_009, N), "categorical"),
        ("period", 2023_01 + np.arange(N) % 12 + np.arange(N) % 2 * 100, "carried"),
        ("month", [f"{n % 12 + 1:02}.{2020 + n // 12}" for n in range(N)], "carried"),
        ("rank", RANDOM.permutation(N) + 1, "integer"),
        ("reynolds_number", RANDOM.permutation(10**7)[:N], "integer"),
        ("prepaid", RANDOM.permutation(10**5)[:N], "integer"),
    ],
)
def test_roles_of_columns_in_a_file(name, values, role):
    result = balanced(blobs().assign(**{name: values}))
    assert result.report["roles"][name] == role
    assert result.table[name][:N].astype(str).tolist() == list(map(str, values))


def test_every_column_that_is_no_feature_is_listed(command):
    blobs().assign(**{f"day{n}": "2024-01-31" for n in range(12)}).to_csv("t.csv", index=False)
    output = command("balance t.csv -t label -o o.csv")
    assert all(output.count(f"'day{n}'") == 2 for n in range(12))


@pytest.mark.parametrize("order", [np.arange(400), RANDOM.permutation(400)])
def test_an_estimator_drops_only_the_columns_that_were_named(order):
    X = pd.DataFrame({"rank": order + 1, "sample_weight": RANDOM.random(400), "noise": RANDOM.random(400)})
    model = steelyard.BalancedClassifier(LogisticRegression(max_iter=999), calibrate=False)
    assert model.fit(X, order < 60).hidden_columns_ == []
    assert model.score(X, order < 60) > 0.97
    assert model.set_params(balancer__id="rank").fit(X, order < 60).hidden_columns_ == ["rank"]


def test_two_spellings_of_a_label_never_merge():
    assert [
        c["class"] for c in balanced(blobs().assign(label=["1.1", "1.10", "1.1"] * 50)).report["classes"]
    ] == ["1.1", "1.10"]
    assert balanced(blobs().assign(label=[0.5, 1.0, 0.5] * 50)).table["label"].dtype == float
    with pytest.raises(DataError, match="differ only in how they are written"):
        balanced(blobs().assign(label=["1", "1.0", "0"] * 50))


@pytest.mark.parametrize(
    "form",
    [
        "%m.%Y",
        "%d/%m/%y",
        "%m/%d/%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%y",
        "%b %d, %Y %I:%M:%S%p",
        "%b %Y",
        "%Y-%m-%d %I:%M %p",
    ],
)
def test_times_in_other_formats(form):
    times = pd.Timestamp("2019-06-01") + pd.to_timedelta(RANDOM.integers(20_000, size=N), "h")
    result = balanced(blobs().assign(when=times.strftime(form)), time="when", test_size=0.3)
    held = np.isin(np.arange(N), result.lineage.query("status == 'test'")["source_row"])
    assert times[held].min() > times[~held].max()


@pytest.mark.parametrize("numbers", [True, False])
def test_a_header_that_comes_again_is_skipped_with_a_note(numbers):
    table = blobs() if numbers else blobs()[["label"]].assign(a=list("pqr") * 50, b=list("st") * 75)
    Path("t.csv").write_text("".join(table[n : n + 50].to_csv(index=False) for n in (0, 50, 100)))
    result = balanced(None)
    pd.testing.assert_frame_equal(result.table[:N], table)
    assert "The header comes again in row 51, 102: skipped." in result.report["notes"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_an_unnamed_first_column_is_dropped_only_if_it_numbers_the_rows(name):
    for index, kept in (
        (1870 + np.arange(N), True),
        (np.arange(N) % 9 + 40, True),
        (RANDOM.permutation(900)[:N], False),
    ):
        table = blobs().set_axis(index)
        table.to_csv(name) if name == "t.csv" else table.to_parquet(name)
        assert ("index" in balanced(None, name).table) == kept


def test_a_carried_column_keeps_its_type():
    result = balanced(blobs().assign(v=AMOUNTS, code=["007", "12", "1.50"] * 50), carried=["v", "code"])
    assert result.table["v"][:N].tolist() == AMOUNTS.tolist()
    assert set(result.table["code"]) == {"007", "12", "1.50"}


@pytest.mark.parametrize("name", ["t.parquet", "folder"])
@pytest.mark.parametrize("moment", [datetime(9999, 12, 31), pd.Timestamp("2020-01-01 00:00:00.000000001")])
def test_old_parquet_timestamps_are_exact(name, moment):
    Path("folder").mkdir()
    table = pyarrow.Table.from_pandas(blobs().assign(until=moment)).replace_schema_metadata()
    for path in ("t.parquet", "folder/a.parquet"):
        pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert set(balanced(None, name).table["until"]) == {moment}


@pytest.mark.skipif(pyarrow.__version__ < "21", reason="it cannot write views to Parquet")
def test_parquet_and_arrow_types_that_pandas_cannot_work_on():
    ids, table = [uuid.UUID(int=n) for n in range(N)], pyarrow.Table.from_pandas(blobs())
    extra = {
        "key": pyarrow.array([one.bytes for one in ids], pyarrow.uuid()),
        "doc": pyarrow.array(['{"a": 1}'] * N, pyarrow.json_()),
        "raw": pyarrow.array([b"a", b"b"] * 75, pyarrow.binary_view()),
        "word": pyarrow.array(["a", "b"] * 75, pyarrow.string_view()),
    }
    for name, column in extra.items():
        table = table.append_column(name, column)
    pq.write_table(table, "t.parquet")
    for source in ("t.parquet", table.to_pandas(types_mapper=pd.ArrowDtype)):
        first = steelyard.balance(source, "label", overlap="off").table.iloc[1]
        assert first[list(extra)].tolist() == [str(ids[1]), '{"a": 1}', b"b", "b"]


def test_linked_partitions_are_read_and_broken_links_refused():
    for folder, rows in (("table/part=1", blobs()[:100]), ("elsewhere", blobs()[100:])):
        Path(folder).mkdir(parents=True)
        rows.to_parquet(f"{folder}/a.parquet", index=False)
    Path("table/part=2").symlink_to("../elsewhere")
    assert balanced(None, "table").report["rows"]["input"] == N
    Path("elsewhere").rename("gone")
    with pytest.raises(DataError, match="link to nothing"):
        balanced(None, "table")


@pytest.mark.parametrize(
    ("marker", "read"),
    [("_delta_log/0.json", "t"), ("_delta_log/0.json", "t/data"), ("metadata/v1.metadata.json", "t/data")],
)
def test_a_table_with_a_log_is_refused(marker, read):
    for path in (Path("t", marker), Path("t/data/a.parquet")):
        path.parent.mkdir(parents=True, exist_ok=True)
        blobs().to_parquet(path)
    with pytest.raises(DataError, match=r"(Delta Lake|Iceberg) table"):
        balanced(None, read)


@pytest.mark.parametrize("dtype", [None, str])
@pytest.mark.parametrize("check", [pa.Check.notin, pa.Check.isin])
def test_a_schema_that_pandera_wrote_gives_panderas_verdict(check, dtype):
    codes = ["07", "08", "09", "1e3", "0o7", "no", "1_000", "12:30"]
    schema, table = (
        pa.DataFrameSchema({"08": pa.Column(dtype, check(codes))}),
        pd.DataFrame({"08": [*codes, "10"]}),
    )
    Path("s.yaml").write_text(schema.to_yaml())
    with pytest.raises(pa.errors.SchemaErrors) as theirs:
        schema.validate(table, lazy=True)
    assert load_schema("s.yaml").check(table)["row"].tolist() == theirs.value.failure_cases["index"].tolist()


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łódź", "cp1250"), ("男", "gb18030"), ("é", "cp1252"), ("男", "utf-16-le")]
)
def test_an_encoding_is_named_and_never_guessed(command, word, encoding):
    blobs().assign(town=["a"] * 100 + [word] * 50).to_csv("t.csv", index=False, encoding=encoding)
    refusal = command("balance t.csv -t label -o o.csv", 3)
    assert all(
        part in refusal for part in ("Line 1 " if "16" in encoding else "Line 102 ", "--encoding", "cp1252")
    )
    command(f"balance t.csv -t label -o o.csv --encoding {encoding}")
    assert set(pd.read_csv("o.csv")["town"]) == {"a", word}
    assert "should name an encoding" in command("balance t.csv -t label -o p.csv --encoding klingon", 2)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.data", ","), ("t.dat", "  \t")])
def test_a_file_without_a_header(command, name, separator, first):
    labels = [first, *[0] * 30, 1, *[0, 0, 1] * 13, 0]
    Path(name).write_text("".join(f"{x}{separator}{y}\n" for x, y in zip(AMOUNTS, labels, strict=False)))
    assert "--no-header" in command(f"balance {name} -t 1 -o o.csv", 3)
    assert command(f"balance {name} -t 1 -o o.csv --no-header --no-enforce --json")["rows"]["input"] == 72


@pytest.mark.parametrize(
    ("name", "head", "missing"),
    [
        (
            "t.arff",
            "% About\n@RELATION t\n@ATTRIBUTE 'my x' NUMERIC\n"
            "@ATTRIBUTE n {1,2,3}\n@ATTRIBUTE label {a,'b b'}\n@DATA",
            "?",
        ),
        (
            "t.dat",
            "@relation t\n@attribute 'my x' integer [0, 9]\n@attribute n{1, 2, 3}\n"
            "@attribute label {a, 'b b'}\n@inputs x, n\n@outputs label\n@data",
            "<null>",
        ),
    ],
)
def test_arff_and_keel(name, head, missing):
    rows = [
        f"{x if n else missing}, {n % 3 + 1}, {'a' if n % 4 else repr('b b')}" for n, x in enumerate(AMOUNTS)
    ]
    Path(name).write_text("\n".join([head, *rows]))
    result = balanced(None, name)
    assert result.report["roles"] == {"my x": "numeric", "n": "categorical", "label": "target"}
    assert result.table["my x"][:N].dropna().tolist() == AMOUNTS[1:].tolist()
    assert set(result.table["label"]) == {"a", "b b"}
    Path(name).write_text(f"{head}\n1, 7, a")
    with pytest.raises(DataError, match="not valid ARFF"):
        balanced(None, name)


def test_duplicate_copies_text_alone_and_a_class_of_one_row():
    table = pd.DataFrame(
        {"text": [f"a few words on case {n}" for n in range(N)], "label": ["a"] * 140 + ["b"] * 9 + ["c"]}
    )
    for rows in (table, table.assign(x=AMOUNTS)):
        result = steelyard.balance(rows, "label", method="duplicate")
        assert result.table["label"].value_counts().nunique() == 1
        assert len(result.table.merge(rows)) == len(result.table)
        assert result.report["passed"]
