"""Roles and classes go by the values first, and by names second."""

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from makers import blobs

import steelyard
from steelyard import DataError
from steelyard.api.balance import start_run

N = 1000
MERCHANT_CODES = [4111, 4121, 4814, 5311, 5411, 5499, 5541, 5542, 5812, 5813, 5814, 5912, 5999, 7011, 7995]


def table_with(**columns):
    return blobs(0, (880, 120)).assign(**columns)


def validated(table, folder=None, **settings):
    """Validate a table as it is, or saved as CSV in a folder."""
    if folder is not None:
        table.to_csv(folder / "t.csv", index=False)
    return start_run(table if folder is None else folder / "t.csv", target="label", **settings).data


def dollars(random):
    return random.lognormal(10, 1, N).round()


def long_numbers(random):
    return random.integers(10**9, 10**10, N)


COLUMNS = [
    ("medicaid", dollars, "integer"),
    ("medicaid", lambda random: random.integers(10**5, size=N), "integer"),
    ("pyramid", dollars, "integer"),
    ("overdid", dollars, "integer"),
    ("claim_number", dollars, "integer"),
    ("index", lambda random: random.normal(0, 10**4, N).round(), "integer"),
    ("id_spend", lambda random: dollars(random) * (random.random(N) < 0.8), "integer"),
    ("overdid", lambda random: [f"${amount:.0f}" for amount in random.permutation(N)], "integer"),
    ("revenue", lambda random: random.lognormal(21.8, 0.2, N).round(), "integer"),
    ("price", lambda random: random.choice(np.arange(1000, 9000, 250), N), "integer"),
    ("school", lambda random: random.integers(8, 19, N), "integer"),
    ("LoanNr_ChkDgt", lambda random: np.sort(long_numbers(random)), "id"),
    ("id", lambda random: random.integers(-(2**63), 2**63, N), "id"),
    ("order_id", lambda random: random.permutation(N) * 10, "id"),
    ("loan_id", lambda random: np.sort(dollars(random)), "id"),
    ("v7", long_numbers, "id"),
    ("movieid", lambda random: random.permutation(N) + 50, "id"),
    ("mcc", lambda random: random.choice(MERCHANT_CODES[:6], N), "categorical"),
    ("v8", lambda random: random.choice(MERCHANT_CODES, N), "categorical"),
    ("NAICS", lambda random: random.choice(random.integers(111110, 928120, 80), N), "categorical"),
    ("agent", lambda random: random.integers(1, 200, N), "categorical"),
    ("cc", lambda random: random.choice(long_numbers(random)[:100], N), "categorical"),
    ("Time", lambda random: [f"{m // 60:02}:{m % 60:02}" for m in random.integers(1440, size=N)], "carried"),
    ("at", lambda random: [f"{1 + m // 60}:{m % 60:02} PM" for m in random.integers(720, size=N)], "carried"),
    ("shift", lambda random: random.choice(["06:00", "14:00", "22:00"], N), "categorical"),
    ("grade", lambda random: random.choice([*["9", "10", "11", "12"] * 40, "other"], N), "categorical"),
    ("earners", lambda random: [">3", *random.choice(["1", "2", "3"], N - 1)], "categorical"),
    ("years", lambda random: random.choice([*map(str, range(12)), "0.5", "some"], N), "categorical"),
    ("family", lambda random: ["136A", *map(str, np.arange(1, N) // 4)], "categorical"),
]


@pytest.mark.parametrize(("name", "make", "role"), COLUMNS, ids=[column[0] for column in COLUMNS])
def test_roles(name, make, role, tmp_path):
    for seed in range(4):
        table = table_with(**{name: make(np.random.default_rng(seed))})
        assert validated(table, tmp_path if seed % 2 else None).roles[name] == role


def test_a_single_word_among_numbers_is_still_a_mistake():
    with pytest.raises(DataError, match="not a number"):
        validated(table_with(children=["tow", *map(str, np.arange(1, N) % 5)]))


@pytest.mark.parametrize("name", ["patient_id", "v9"])
@pytest.mark.parametrize("damaged", ["2.98E+13", "1234567891E-5"])
def test_long_ids_keep_their_spelling_beside_one_in_e_notation(name, damaged, tmp_path):
    ids = [damaged, *map(str, np.random.default_rng(0).integers(10**13, 10**14, N - 1))]
    data = validated(table_with(**{name: ids}), tmp_path)
    assert data.table.first[name].tolist() == ids
    assert data.roles[name] == "id"


@pytest.mark.parametrize("marker", ["NULL", "\\N", "NA", "#N/A", "?"])
def test_a_marker_is_a_missing_label(marker, tmp_path):
    table = table_with(label=np.repeat(["FALSE", "TRUE", marker], [880, 110, 10]))
    with pytest.raises(DataError, match="is a missing label"):
        validated(table, tmp_path)
    assert validated(table, tmp_path, set_aside=0.01).classes == ["FALSE", "TRUE"]
    listed = pa.DataFrameSchema({"label": pa.Column(str, pa.Check.isin(["FALSE", "TRUE", marker]))})
    assert marker in validated(table, schema=listed).classes


@pytest.mark.parametrize(
    "classes", [["None", "mild", "severe"], ["no", "unknown", "yes"], ["APAC", "EU", "NA"]]
)
def test_a_word_that_people_choose_is_a_class(classes, tmp_path):
    assert validated(table_with(label=np.repeat(classes, [800, 100, 100])), tmp_path).classes == classes


def test_many_named_classes_are_balanced():
    result = steelyard.balance(blobs(0, (400, *[20] * 15, *[2] * 6), 1, apart=0), "label")
    assert result.table["label"].nunique() == 22
    assert result.table["label"].value_counts().nunique() == 1


def test_a_target_of_different_texts_is_refused():
    with pytest.raises(DataError, match="looks like an ID or text"):
        validated(table_with(label=[f"n{number}" for number in range(N)]))


def test_the_share_to_set_aside_is_one_that_works():
    table = pd.concat([table_with()] * 30, ignore_index=True)
    table.loc[0, "label"] = None
    with pytest.raises(DataError, match=r"set_aside: 0\.000034 "):
        validated(table)
    assert len(validated(table, set_aside=0.000034).failures) == 1


def test_an_integer_column_in_which_the_schema_allows_fractions_may_get_them():
    schema = pa.DataFrameSchema({"x0": pa.Column(float), "empty": pa.Column(float, nullable=True)})
    data = validated(table_with(empty=np.nan), integer=["x0", "empty"], schema=schema)
    assert (data.roles["x0"], data.roles["empty"]) == ("numeric", "integer")
