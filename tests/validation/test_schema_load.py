import subprocess
import sys
from pathlib import Path

import pandas as pd
import pandera.pandas as pa
import pytest

from steelyard._utils.user_code import file_behind
from steelyard.errors import SettingsError
from steelyard.validation.schemas.load import load_schema

MODULE = """
import pandera.pandas as pa

class Rows(pa.DataFrameModel):
    x: int = pa.Field(ge=0)

rows = Rows.to_schema()
number = 3
"""
BAD_FILES = [
    "",
    "# only a comment",
    "- a",
    "columns: {}",
    "colums: {x: {}}",
    "columns: [x, y]",
    "columns: {x: int}",
    "columns: {x: {}, x: {}}",
    "columns: {x: {]",
    "columns: {x: {greater_then: 0}}",
    "columns: {x: {checks: {greater_then: 0}}}",
    "columns: {x: {checks: [{value: 0, options: {check_name: greater_then}}]}}",
    "columns: {x: {checks: [{value: 0, options: {check_name: ge, ignore_nan: true}}]}}",
    "columns: {x: {in_range: {min_value: 0, max_value: 1, include_mim: false}}}",
    "columns: {x: {in_range: {min_value: 2, max_value: 1}}}",
    "columns: {x: {in_range: 2}}",
    "columns: {x: {ge: }}",
    "columns: {x: {dtype: flaot64}}",
    "columns: {x: {nullable: no}}",
    "columns: {x: {dtype: int, ge: ten}}",
    "columns: {x: {dtype: int, str_length: 3}}",
    "columns: {x: {dtype: str, isin: [01, 02]}}",
    "columns: {x: {dtype: str, isin: abc}}",
    "columns: {x: {dtype: str, str_matches: '('}}",
    "columns: {x: {dtype: bool, isin: [yes, no]}}",
    "columns: {x: {regex: true, unique: true}}",
    "{columns: {id: {}}, unique: [idd]}",
    "{columns: {x: {}}, strict: no}",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def load_text(text):
    Path("schema.yaml").write_text(text, encoding="utf-8")
    return load_schema("schema.yaml")


def refusal(load, source):
    with pytest.raises(SettingsError) as caught:
        load(source)
    return f"{source}\n    {caught.value}\n"


def test_mistakes_in_yaml(snapshot):
    snapshot("schema_yaml_mistakes", "".join(refusal(load_text, text) for text in BAD_FILES))


def test_mistakes_in_references(snapshot):
    Path("rules.py").write_text(MODULE)
    Path("broken.py").write_text("import not_installed")
    sources = [
        "no.yaml",
        "no.py:Rows",
        "nowhere:Rows",
        "rules.py",
        "rules:Row",
        "rules:number",
        "broken:Rows",
    ]
    snapshot("schema_reference_mistakes", "".join(refusal(load_schema, source) for source in sources))


def test_yes_and_no_are_text_and_exponents_are_numbers():
    schema = load_text("columns: {on: {dtype: str, isin: [yes, no]}, x: {dtype: float, ge: 1e-05}}")
    assert schema.check(pd.DataFrame({"on": ["yes", "no", "y"], "x": [1, 0, 1]}))["row"].tolist() == [1, 2]


def test_checks_count_in_every_spelling_at_once():
    schema = load_text("columns: {x: {dtype: int, gt: 0, in_range: [1, 2], checks: [{ne: 0}, {isin: [1]}]}}")
    assert len(schema.check(pd.DataFrame({"x": [0]}))) == 4


@pytest.mark.parametrize("minimal", [True, False])
@pytest.mark.parametrize("name", ["a", 0])
def test_panderas_own_files_mean_what_the_object_does(minimal, name):
    source = pa.DataFrameSchema(
        {
            name: pa.Column(
                int, [pa.Check.in_range(0, 3), pa.Check.isin([1], error="own words")], unique=True
            ),
            "b": pa.Column(
                str, [pa.Check.str_length(2), pa.Check.isin(["no"]), pa.Check.ne("x"), pa.Check.ne("")]
            ),
            "c": pa.Column("datetime64[ns]", pa.Check.ge(pd.Timestamp("2020-01-01"))),
            "d": pa.Column("timedelta64[ns]", pa.Check.le(pd.Timedelta(5))),
            "e": pa.Column("category", pa.Check.unique_values_eq(["p"])),
        },
        index=pa.Index(int, pa.Check.lt(0)),
        unique=["b", "c"],
    )
    table = pd.DataFrame(
        {name: [1, 9], "b": ["no", "x"], "c": pd.to_datetime(["2021", "2019"]), "e": ["p", "q"]}
    ).assign(d=pd.to_timedelta([1, 9]))
    schema = load_text(source.to_yaml(minimal=minimal))
    assert schema.check(table)["row"].tolist() == [1] * 8
    pd.testing.assert_frame_equal(schema.check(table), load_schema(source).check(table))
    assert schema.unique == [(str(name),), ("b", "c")]


def test_an_inferred_schema_passes_its_table(hypothyroid):
    table = pd.read_csv(hypothyroid)
    assert load_text(pa.infer_schema(table).to_yaml()).check(table).empty


@pytest.mark.parametrize("source", ["my.rules:Rows", "my.rules:rows", "my/rules.py:Rows"])
def test_python_references(source):
    Path("my").mkdir()
    Path("my/rules.py").write_text(MODULE)
    assert file_behind(source) == Path("my/rules.py")
    assert load_schema(source).check(pd.DataFrame({"x": [0, -1]}))["row"].tolist() == [1]
    Path("my/rules.py").write_text(MODULE.replace("ge=0", "le=0"))
    assert load_schema(source).check(pd.DataFrame({"x": [0, -1]})).empty


def test_a_schema_imports_its_neighbours():
    Path("clinic").mkdir()
    Path("clinic/base.py").write_text(MODULE)
    Path("clinic/rules.py").write_text("from .base import Rows")
    assert load_schema("clinic.rules:Rows").kinds == {"x": "integer"}


def test_files_behind_references():
    assert file_behind(r"C:\schemas\a.yaml") == Path(r"C:\schemas\a.yaml")
    assert file_behind("installed.package:Rows") is None


def test_finding_and_drafting_do_not_import_pandera():
    modules = "steelyard.validation.schemas.load, steelyard.steps.draft_schema"
    code = f"import sys, {modules}; print('pandera' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
