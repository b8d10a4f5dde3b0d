import datetime
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.config import config_context
from pandera.errors import SchemaWarning

from steelyard.io.failures import describe_failures
from steelyard.io.kinds import TEXT
from steelyard.validation.schemas.load import load_schema

DAYS = [datetime.date(2020, 1, 1), datetime.date(2019, 1, 1)]


def schema_of(columns, **options):
    return load_schema(pa.DataFrameSchema(columns, **options))


def cases(found):
    return [(None if pd.isna(row) else row, column, rule) for row, column, _, rule in found.to_numpy()]


def failing(column, values, **options):
    return schema_of({"x": column}, **options).check(pd.DataFrame({"x": values}))["row"].tolist()


def test_message_has_every_failure_in_plain_words(snapshot):
    schema = schema_of(
        {
            "age": pa.Column(int, pa.Check.ge(0)),
            "sex": pa.Column(str, pa.Check.isin(["F", "M"])),
            "dose": pa.Column(float, pa.Check.in_range(0, 1, include_max=False), nullable=True),
            "code": pa.Column(str, [pa.Check.str_length(max_value=2), pa.Check.str_matches("[a-z]")]),
            "ward": pa.Column("int8", pa.Check(lambda ward: ward != 13)),
            "label": pa.Column(str),
        },
        checks=pa.Check(lambda table: table.ward < 100, error="ward must be open"),
        strict=True,
    )
    table = pd.DataFrame(
        {
            "Age ": [-1, 2, None],
            "sex": ["F", "X", "M"],
            "dose": [None, 1.0, 0.5],
            "code": ["abc", "a", "9"],
            "ward": [13, 1, 300],
            "extra": 0,
        },
        index=[7, 7, 0],
    )
    snapshot("schema_failures", describe_failures(schema.check(table), "patients.csv"))


@pytest.mark.parametrize("seed", range(10))
def test_failures_are_panderas_own(seed):
    rng = np.random.default_rng(seed)
    source = pa.DataFrameSchema(
        {
            "a": pa.Column(float, [pa.Check.gt(-1), pa.Check.le(1)], nullable=bool(seed % 2)),
            "b": pa.Column(int, [pa.Check.notin([3]), pa.Check(lambda b: b % 5 > 0, element_wise=True)]),
            "c": pa.Column(str, [pa.Check.isin(["p", "q"]), pa.Check.str_startswith("p")]),
        }
    )
    table = pd.DataFrame(
        {"a": rng.normal(size=60), "b": rng.integers(9, size=60), "c": rng.choice(list("pqr"), 60)}
    )
    table.loc[rng.random(60) < 0.2, "a"] = np.nan
    with pytest.raises(pa.errors.SchemaErrors) as caught:
        source.validate(table, lazy=True)
    expected, found = caught.value.failure_cases, load_schema(source).check(table)
    assert sorted(found[["row", "column"]].to_numpy().tolist()) == sorted(
        expected[["index", "column"]].to_numpy().tolist()
    )


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (int, [1, 1.9]),
        (bool, ["true", ""]),
        (bool, [True, None]),
        ("datetime64[ns]", ["2020-01-01", 20200101.5]),
    ],
)
def test_coercion_lets_nothing_through(dtype, values):
    assert failing(pa.Column(dtype, coerce=True), values, coerce=True) == [1]


def test_a_number_is_not_a_moment_in_1970():
    column = pa.Column("datetime64[ns]", pa.Check.lt("1971-01-01"), coerce=True)
    assert failing(column, [20200101]) == [0]


def test_nothing_mends_the_table():
    def vandal(table):
        table["x"] = 1
        return True

    column = pa.Column(float, pa.Check.ge(0), parsers=pa.Parser(abs), default=1.0, drop_invalid_rows=True)
    schema = schema_of(
        {"x": column, "y": pa.Column(int, default=0)},
        checks=[pa.Check(vandal), pa.Check(lambda table: table.x != 5, name="not five")],
        add_missing_columns=True,
        drop_invalid_rows=True,
        strict="filter",
    )
    table = pd.DataFrame({"x": [-1, None, 5], "z": 0})
    before = table.copy()
    assert cases(schema.check(table)) == [
        (None, "y", "missing from the table"),
        (None, "z", "not in the schema"),
        (0, "x", "at least 0"),
        (1, "x", "must not be empty"),
        (2, "", "not five"),
    ]
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("declared", ["int64", "Int16", "uint8", "float32", "float64", "int32[pyarrow]"])
@pytest.mark.parametrize("held", ["int8", "Int64", "float32", "category", "object", "int64[pyarrow]"])
def test_numbers_are_judged_by_kind(declared, held):
    assert failing(pa.Column(declared, pa.Check.le(5)), pd.Series([1, 6, 5]).astype(held)) == [1]


@pytest.mark.parametrize("declared", [str, "category", object, None, pd.CategoricalDtype(["a", "b"])])
@pytest.mark.parametrize("held", [TEXT, "string", "category", "object", "large_string[pyarrow]"])
def test_text_is_judged_by_kind(declared, held):
    values = pd.Series(["a", "b", None]).astype(held)
    assert failing(pa.Column(declared, pa.Check.isin(["a"]), nullable=True), values) == [1]


def test_spaces_around_a_listed_value_do_not_count():
    assert failing(pa.Column(str, pa.Check.isin(["fraud"])), ["fraud", "fraud ", "Fraud"]) == [2]


def test_float32_values_meet_the_bounds_they_print_as():
    column = pa.Column(float, [pa.Check.le(0.1), pa.Check.isin([0.1])])
    assert failing(column, np.array([0.1, 0.2], np.float32)) == [1, 1]


@pytest.mark.parametrize(("dtype", "bad"), [("int8", 300), ("uint32", -1), ("float32", 1e39)])
def test_values_must_fit_a_narrow_type(dtype, bad):
    assert failing(pa.Column(dtype), [1, bad]) == [1]


def test_other_types_are_judged_by_pandera():
    schema = schema_of({"x": pa.Column("timedelta64[ns]")})
    assert schema.check(pd.DataFrame({"x": np.array([1], "m8[ns]")})).empty
    assert cases(schema.check(pd.DataFrame({"x": [1]}))) == [(None, "x", "must be of type timedelta64[ns]")]


def test_one_bad_cell_hides_nothing_and_is_reported_once():
    assert failing(pa.Column(int, pa.Check.ge(0)), ["-1", "oops", None, "3"]) == [0, 1, 2]


def test_panderas_switches_have_no_effect():
    with config_context(validation_enabled=False, validation_depth="SCHEMA_ONLY"):
        assert failing(pa.Column(int, pa.Check.ge(0, n_failure_cases=1)), [-1, -2]) == [0, 1]


def test_a_pickled_schema_works_in_a_process_with_pandera_switched_off(tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle")
    (tmp_path / "rules.py").write_text(
        "from __future__ import annotations\n"
        "import pandera.pandas as pa\n"
        "class Rows(pa.DataFrameModel):\n"
        "    x: int = pa.Field(ge=0)\n"
        "    @pa.dataframe_check\n"
        "    def small(cls, table): return table.x < 5\n"
    )
    pickled = cloudpickle.dumps(load_schema(f"{tmp_path}/rules.py:Rows"))
    code = (
        "import pickle, sys, pandas as pd\n"
        "print(pickle.load(sys.stdin.buffer).check(pd.DataFrame({'x': [-1, 9]})).rule.tolist())"
    )
    switches = {"PANDERA_VALIDATION_ENABLED": "False", "PANDERA_USE_NARWHALS_BACKEND": "True"}
    output = subprocess.check_output([sys.executable, "-c", code], input=pickled, env=os.environ | switches)
    assert output.strip() == b"['at least 0', 'small']"


def test_threads_share_a_schema():
    schema = schema_of({r"x\d": pa.Column(int, pa.Check.ge(0), regex=True)})
    blocks = [pd.DataFrame({f"x{n % 10}": np.arange(-n, 50)}) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert [len(found) for found in pool.map(schema.check, blocks)] == list(range(40))


@pytest.mark.parametrize(
    ("check", "rows"),
    [
        (pa.Check(lambda t: t.a < t.b), [1]),
        (pa.Check(lambda t: np.asarray(t.a < t.b)), [1]),
        (pa.Check(lambda row: row.a < row.b, element_wise=True), [1]),
        (pa.Check(lambda t: t < 3), [1]),
        (pa.Check(lambda t: t[t.a > 1].b > 9), [1]),
        (pa.Check(lambda t: t.a.mean() > 9), [None]),
        (pa.Check(lambda t: t.groupby("a").b.sum() > 9), [None]),
    ],
)
def test_a_rule_across_columns_fails_once_for_each_row(check, rows):
    schema = schema_of({"a": pa.Column(int), "b": pa.Column(int)}, checks=check)
    found = schema.check(pd.DataFrame({"A": [1, 5], "b": [2, 4]}, index=["p", "q"]))
    assert cases(found) == [(row, "", "custom check 1") for row in rows]


def test_a_check_by_group():
    check = pa.Check(lambda groups: groups["p"] > 0, groupby="g")
    schema = schema_of({"x": pa.Column(int, check), "g": pa.Column(str)})
    assert schema.check(pd.DataFrame({"x": [-1, 1, -1], "g": list("qpp")}))["row"].tolist() == [2]


def test_the_tables_own_type_and_checks_hold_for_each_column():
    schema = schema_of({"a": pa.Column()}, dtype=int, checks=pa.Check.ge(0))
    found = schema.check(pd.DataFrame({"a": [-1, 0], "b": [0, 0.5]}))
    assert found[["row", "column"]].to_numpy().tolist() == [[0, "a"], [1, "b"]]


def test_a_check_that_cannot_run_is_a_failure(snapshot):
    checks = [pa.Check(lambda t: t["typo"] > 0, name="positive"), pa.Check(lambda t: None), pa.Check(abs)]
    found = schema_of({"x": pa.Column(int)}, checks=checks).check(pd.DataFrame({"x": [3]}), without=["id"])
    snapshot("schema_checks_that_raise", describe_failures(found, "table.csv"))


@pytest.mark.parametrize("needs", [lambda t: t.id > 0, lambda t: t["id"] > 0, lambda t: t.eval("id > 0")])
@pytest.mark.parametrize("columns", [{}, {"ID": None}])
def test_without_leaves_out_a_column_and_the_rules_that_need_it(needs, columns):
    checks = [pa.Check(needs), pa.Check(lambda t: t.x > 0, name="positive")]
    schema = schema_of({"id": pa.Column(int), "x": pa.Column(int)}, checks=checks, strict=True)
    found = schema.check(pd.DataFrame({"x": [1, 0], **columns}), without=["ID"])
    assert cases(found) == [(1, "", "positive")]


def test_missing_optional_and_misplaced_columns():
    columns = {
        "a": pa.Column(),
        "b": pa.Column(),
        "c": pa.Column(required=False),
        "d.": pa.Column(regex=True),
    }
    assert cases(schema_of(columns, ordered=True).check(pd.DataFrame({"b": [1], "a": [1]}))) == [
        (None, "d.", "missing from the table"),
        (None, "b", "must come after 'a'"),
    ]


def test_a_check_that_asks_to_warn_only_warns():
    with pytest.warns(SchemaWarning, match="at least 0"):
        assert failing(pa.Column(int, pa.Check.ge(0, raise_warning=True)), [-1]) == []


def test_many_failures_make_a_short_message():
    found = schema_of({"x": pa.Column(int, pa.Check.lt(0))}).check(pd.DataFrame({"x": np.arange(100_000)}))
    assert len(found) == 100_000
    assert len(describe_failures(found, "table.csv")) < 300


def test_what_callers_are_told():
    schema = schema_of(
        {
            "id": pa.Column(str, unique=True),
            "grade": pa.Column(pd.CategoricalDtype([1, 2])),
            "day": pa.Column("datetime64[ns]"),
            "ok": pa.Column(bool, pa.Check.eq(True)),
            "x.*": pa.Column(float, regex=True),
        },
        unique=["grade", "day"],
    )
    assert schema.kinds == {"id": "text", "grade": "integer", "day": "date", "ok": "boolean"}
    assert schema.unique == [("id",), ("grade", "day")]
    assert schema.listed == ["grade", "ok"]
    twice = pd.DataFrame({"id": "a", "grade": 1, "day": pd.Timestamp(0), "ok": True, "x1": [0.5, 0.5]})
    assert schema.check(twice).empty


@pytest.mark.parametrize(
    ("column", "across", "safe"),
    [
        (pa.Column("int8", pa.Check.in_range(0, 9)), [], True),
        (pa.Column(int, [pa.Check.isin([1, 5]), pa.Check.ne(3)]), [], True),
        (pa.Column(str, pa.Check.str_length(1, 3)), [], True),
        (pa.Column(float, pa.Check.ne(0)), [], False),
        (pa.Column(int, pa.Check.isin([1, 5]), regex=True), [], False),
        (pa.Column(int, pa.Check(lambda x: x % 2 == 0, name="in_range")), [], False),
        (pa.Column(int), [pa.Check(lambda t: t.x > 0)], False),
        (pa.Column(int), [pa.Check.ne(0)], False),
    ],
)
def test_interpolation_safe(column, across, safe):
    assert schema_of({"x": column}, checks=across).interpolation_safe is safe


def test_ordered_categories_compare_by_rank():
    column = pa.Column(pd.CategoricalDtype(["low", "mid", "high"], ordered=True), pa.Check.ge("mid"))
    assert failing(column, ["high", "low", "mid", "other"]) == [1, 3]


def test_arithmetic_in_a_check_does_not_wrap_around():
    assert failing(pa.Column(int, pa.Check(lambda x: x - 5 >= 0)), np.array([5, 4], np.uint8)) == [1]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pa.Column(Decimal, pa.Check.le(Decimal("0.1"))), [Decimal("0.1"), Decimal("0.2")]),
        (pa.Column(bool, pa.Check.eq(True)), pd.Series([True, False], dtype=object)),
        (pa.Column(bool, pa.Check.eq(True)), [1, 0]),
        (pa.Column(str, pa.Check.isin(["1"])), [1, 2]),
        (pa.Column(int, pa.Check.le(2**62)), pd.Series([2**62, 2**62 + 1], dtype=object)),
        (pa.Column("datetime64[ns]", pa.Check.ge("2020")), pd.array(DAYS, "date32[pyarrow]")),
        (pa.Column("datetime64[ns]", pa.Check.ge("2020")), ["2020-01-01", "2019-01-01"]),
        (pa.Column("datetime64[ns]", pa.Check.ge("2020")), pd.to_datetime(DAYS)),
        (pa.Column("datetime64[ns, UTC]", pa.Check.ge("2020")), pd.to_datetime(DAYS, utc=True)),
        (pa.Column("datetime64[ns, Asia/Tokyo]", pa.Check.ge("2020")), DAYS),
        (pa.Column("datetime64[ns]", pa.Check.ge("2020")), pd.to_datetime(DAYS, utc=True)),
        (
            pa.Column("datetime64[ns]", pa.Check.ge("2020")),
            [pd.Timestamp("2020", tz="UTC"), pd.Timestamp("2019", tz="CET")],
        ),
        (pa.Column(datetime.date, pa.Check.ge(DAYS[0])), DAYS),
    ],
)
def test_values_compare_in_any_form(column, values):
    assert failing(column, values) == [1]


def test_columns_outside_the_schema_are_not_judged():
    table = pd.DataFrame({"x": 1, "other": ["1"] * 50 + ["oops"]})
    assert schema_of({"x": pa.Column()}).check(table).empty
