import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest

from steelyard.steps.draft_schema import draft_schema
from steelyard.validation.schemas.load import load_schema

ODD = ["yes", "Off", "~", "null", "1e3", "007", "1_0", "2020-01-01", "a: b", "a #b", 'q"q', "it's", "a\nb"]
ODD += ["${x}", "é ü 日本 🙂", "a\\n", "<<", "[", "a\u2028\x85\x7fb"]


@pytest.fixture
def loaded(tmp_path):
    def load(text):
        (tmp_path / "schema.yaml").write_text(text, encoding="utf-8")
        return load_schema(tmp_path / "schema.yaml")

    return load


def plain_roles(table):
    return {name: "numeric" if dtype.kind in "if" else "categorical" for name, dtype in table.dtypes.items()}


def patients(seed, rows=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 90, rows)),
            "height": rng.normal(170, 8, rows).round(1),
            "cost": rng.lognormal(4, 1.5, rows).round(2),
            "trace": rng.normal(0, 1e-7, rows),
            "ward": rng.choice([1.0, 2.0, 7.0], rows),
            "smokes": rng.choice(["yes", "no"], rows),
            "town": pd.Categorical(rng.zipf(2, rows).astype(str)),
            "insured": rng.random(rows) < 0.5,
            "day": "2020-01-01",
            "seen": pd.Timestamp("2020-01-01"),
            "weight": rng.random(rows),
            "blank": np.nan,
            "label": rng.choice(["well", "ill", "ill "], rows),
        }
    )


ROLES = plain_roles(patients(0)) | {"id": "id", "age": "integer", "ward": "categorical", "weight": "weight"}
ROLES |= {"day": "carried", "seen": "carried"}


def test_draft(snapshot):
    snapshot("schema_draft", draft_schema([patients(0)], "label", ROLES))


def test_blocks_do_not_matter():
    table = patients(0)
    blocks = (table[start : start + 70] for start in range(0, 490, 70))
    assert draft_schema(blocks, "label", ROLES) == draft_schema([table], "label", ROLES)


@pytest.mark.parametrize("seed", range(10))
def test_fresh_rows_pass(loaded, seed):
    schema = loaded(draft_schema([patients(seed)], "label", ROLES))
    assert schema.check(patients(seed + 10, 100)).empty
    assert schema.check(patients(seed).assign(id=pd.NA)).empty
    assert schema.interpolation_safe


@pytest.mark.parametrize(
    "change", [{"age": 999}, {"cost": -1}, {"height": 1.7}, {"ward": 3}, {"label": "il"}]
)
def test_sentinels_wrong_units_and_typos_fail(loaded, change):
    schema = loaded(draft_schema([patients(0)], "label", ROLES))
    assert set(schema.check(patients(1).assign(**change))["column"]) == set(change)


def test_an_id_repeated_in_another_block_is_not_unique(loaded):
    assert loaded(draft_schema([patients(0), patients(1)], "label", ROLES)).unique == [("id",)]
    assert loaded(draft_schema([patients(0), patients(0)], "label", ROLES)).unique == []


@pytest.mark.parametrize(
    ("values", "kind"), [([1, 2], "integer"), ([1, np.nan], "integer"), ([1.0, 2.0], "number")]
)
def test_whole_floats_are_integers_only_where_missing_values_explain_them(loaded, values, kind):
    table = pd.DataFrame({"x": values, "label": ["a", "b"]})
    assert loaded(draft_schema([table], "label", {"x": "integer"})).kinds["x"] == kind


def test_odd_names_and_values_stay_text(loaded):
    table = pd.DataFrame(dict.fromkeys(ODD, ODD))
    text = draft_schema([table], "yes", plain_roles(table))
    theirs = pa.DataFrameSchema.from_yaml(text)
    assert list(theirs.columns) == list(loaded(text).kinds) == ODD
    assert theirs.columns["yes"].checks[0].statistics["allowed_values"] == sorted(ODD)
    assert loaded(text).check(table).empty


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize(
    "values", [[0, 0], [-1e300, 1e300], [1e-30, 3e-30], [1e40, 3e40], [2**62, 2**62 + 1], [2**64 - 1, 1]]
)
def test_extreme_columns_pass_their_own_draft(loaded, values, rows):
    table = pd.DataFrame({"x": values * rows, "code": values * rows, "label": [0, 1] * rows})
    text = draft_schema([table], "label", {"x": "numeric", "code": "categorical"})
    assert loaded(text).check(table).empty
    assert len(pa.DataFrameSchema.from_yaml(text).validate(table)) == len(table)


def test_the_example_passes_its_schema(hypothyroid):
    table, path = pd.read_csv(hypothyroid), hypothyroid.parent.parent / "schemas" / "hypothyroid.yaml"
    assert load_schema(path).check(table).empty
    assert list(load_schema(path).kinds) == list(table.columns)


def test_held_out_rows_of_real_tables_pass(loaded, tables):
    passed = []
    for path in sorted(tables.glob("*.csv")):
        table = pd.read_csv(path).sample(frac=1, random_state=0)
        cut = len(table) * 3 // 4
        passed.append(
            loaded(draft_schema([table[:cut]], "label", plain_roles(table))).check(table[cut:]).empty
        )
    assert np.mean(passed) >= 0.9
