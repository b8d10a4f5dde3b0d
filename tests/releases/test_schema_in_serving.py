"""Drafted rules mark a new row, and the rules that the user wrote refuse it."""

import re

import numpy as np
import pandas as pd
import pytest
from repos import loans, run_stages
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

from steelyard import DataError, load_model, load_release
from steelyard.cli.app import app

ODD = {
    "a large income": ({"income": 1e6}, "out_of_range: income"),
    "a negative debt": ({"debt": -5.0}, "out_of_range: debt"),
    "a high age": ({"age": 500}, "out_of_range: age"),
    "a fractional age": ({"age": 40.5}, ""),
    "no age": ({"age": None}, "gap: age"),
    "a new region": ({"region": "east"}, "unseen: region"),
    "no region": ({"region": None}, "gap: region"),
}
IN_PYTHON = """
import pandera.pandas as pa

class Loans(pa.DataFrameModel):
    income: float = pa.Field(le=1000)
    debt: float = pa.Field(nullable=True)
    age: pa.Int8 = pa.Field(ge=18, nullable=True)
    region: str = pa.Field(isin=["north", "south", "west"], nullable=True)
    opened: pa.DateTime = pa.Field(ge="2020-01-01")
"""
IN_CODE = """
    @pa.dataframe_check(error="debts are bearable")
    def bearable(cls, table):
        return ~(table["debt"] > 10 * table["income"])
"""


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draft")
    loans().to_csv(folder / "loans.csv", index=False)
    CliRunner().invoke(
        app, ["schema", str(folder / "loans.csv"), "-t", "label", "-o", str(folder / "s.yaml")]
    )
    return (folder / "s.yaml").read_text()


def as_earlier_versions_drafted(text):
    text = re.sub(r"# (Training obeys|Change the rule).*\n", "", text)
    return re.sub(r"  # drafted as .*", "", re.sub(r"drafted as \S+ seen", "seen", text))


def model_with(folder, schema, name="schema.yaml"):
    """A saved and loaded model whose release had this schema. Training is a month after the draft."""
    loans(seed=5).to_csv(folder / "loans.csv", index=False)
    (folder / name.partition(":")[0]).write_text(schema)
    data = load_release(run_stages(folder, schema=name, validation_size=0.2, enforce=False)).matrices()
    data.calibrate(LogisticRegression().fit(data.train.X, data.train.y)).save(folder / "model.skops")
    return load_model(folder / "model.skops")


def odd_rows():
    ordinary = {"income": 50.0, "debt": 20.0, "age": 40, "region": "north", "opened": "2021-01-01"}
    return [ordinary | change for change, _ in ODD.values()]


def refused(model):
    """The names of the odd rows that a batch sets aside, after checking that single rows agree."""
    result = model.predict_table(pd.DataFrame(odd_rows()), set_aside=0.99)
    positions = (result.set_aside["input_row"] - 1).tolist()
    for position, row in enumerate(odd_rows()):
        if position in positions:
            with pytest.raises(DataError, match="1 row"):
                model.predict_row(row)
        else:
            assert model.predict_row(row) == pytest.approx(result.table.loc[position].to_dict())
    return [list(ODD)[position] for position in positions]


@pytest.mark.parametrize("version", [str, as_earlier_versions_drafted])
def test_a_row_that_breaks_a_drafted_rule_is_scored_and_marked(draft, tmp_path, version):
    model = model_with(tmp_path, version(draft))
    pd.DataFrame(odd_rows()).to_csv(tmp_path / "new.csv", index=False)
    served = model.predict_table(tmp_path / "new.csv").table
    assert served["unusual"].tolist() == [mark for _, mark in ODD.values()]
    assert np.isfinite(served["probability"]).all()
    assert len(load_release(tmp_path / "artifacts/release").apply(tmp_path / "new.csv").table) == len(ODD)
    with pytest.raises(DataError, match="in 7 rows"):
        model.predict_table(tmp_path / "new.csv", schema=tmp_path / "schema.yaml")


@pytest.mark.parametrize("version", [str, as_earlier_versions_drafted])
def test_the_edited_rules_of_a_draft_refuse_and_the_others_do_not(draft, tmp_path, version):
    edited = re.sub(r"(  age:\n(?:.*\n){2}    le: )\d+", r"\g<1>100", version(draft))
    edited = edited.replace("  region:\n", "  region:\n    nullable: false\n")
    assert refused(model_with(tmp_path, edited)) == ["a high age", "no region"]


def test_a_drafted_rule_refuses_once_its_comment_is_gone_or_its_list_has_changed(draft, tmp_path):
    edited = draft.replace("  # drafted as 0", "").replace("int64  # drafted as int64", "int64")
    edited = edited.replace("[north, south]", "[north, south, west]")
    expected = ["a negative debt", "a fractional age", "no age", "a new region"]
    assert refused(model_with(tmp_path, edited)) == expected


def test_every_rule_of_a_schema_that_the_user_wrote_refuses(tmp_path):
    schema = "columns:\n  income: {le: 1000}\n  region: {isin: [north, south]}\n"
    assert refused(model_with(tmp_path, schema)) == ["a large income", "a new region", "no region"]


@pytest.mark.parametrize("code", ["", IN_CODE])
def test_the_types_bounds_and_lists_of_a_python_schema_are_stored(tmp_path, code):
    model = model_with(tmp_path, IN_PYTHON + code, "rules.py:Loans")
    (tmp_path / "rules.py").unlink()
    assert refused(model) == ["a large income", "a high age", "a fractional age", "a new region"]
    rows = loans(5, 1)
    with pytest.raises(DataError, match="'opened': at least 2020-01-01"):
        model.predict_table(rows.assign(opened="2019-01-01"))
    assert len(model.predict_table(rows).report["notes"]) == bool(code)
    manifest = load_release(tmp_path / "artifacts/release").manifest
    assert manifest["rules_not_stored"] == (["debts are bearable"] if code else [])
