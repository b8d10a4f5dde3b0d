import gzip
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from steelyard.errors import DataError, SettingsError
from steelyard.io.failures import describe_failures
from steelyard.io.kinds import Reading
from steelyard.io.read import read_table

CLEAN = """\
age,weight,zip,town,label
31,70.5,00501,Köln,ok
45,,10001,NA,ok
,82.25,02134,São Paulo,fraud
28,64.0,94105,None,ok
52,1091.5,60601,,fraud
"""
EXPECTED = pd.DataFrame(
    {
        "age": pd.array([31, 45, None, 28, 52], "Int64"),
        "weight": [70.5, np.nan, 82.25, 64.0, 1091.5],
        "zip": ["00501", "10001", "02134", "94105", "60601"],
        "town": ["Köln", "NA", "São Paulo", "None", None],
        "label": ["ok", "ok", "fraud", "ok", "fraud"],
    }
)
WIDE = [f"column_{number}" for number in range(5000)]
LINES = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change):
    return "".join(f"{change(line)}\n" for line in LINES)


def indexed(name):
    return "".join(f"{number - 1 if number else name},{line}\n" for number, line in enumerate(LINES))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, name="t.csv", **options):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(Path(name), **options)

    return read


@pytest.fixture
def column(read):
    """Read cells as column x. Returns it and the values that failed."""

    def column(cells, kind=None, separator=","):
        text = f"x{separator}label\n" + "".join(f'"{cell}"{separator}a\n' for cell in cells)
        frame, failures = read(text, kinds={"X": kind} if kind else {})
        assert frame["x"][failures["row"]].isna().all()
        return frame["x"], list(failures["value"])

    return column


SAME = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1091", "1.091"),
    "thousands spaces": EUROPEAN.replace("1091", "1\u202f091"),
    "thousands commas": CLEAN.replace("1091.5", '"1,091.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "title": "Claims, by town\n\n" + CLEAN,
    "title with commas above semicolons": "Claims, 2024\nby A, B\n" + EUROPEAN,
    "padded title": "\ufeffSchäden,,,,\nExported,2024-01-01,,,\nTarget,label,,,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN.replace("ok\n", "ok\n\n,,,,\n") + ",,,,\n",
    "rows of spaces": CLEAN.replace("ok\n", "ok\n  \n"),
    "empty columns": each_line(lambda line: f",{line},,"),
    "separator after the header": CLEAN.replace("label", "label,"),
    "separator after the rows": each_line(lambda line: line + ",").replace("label,", "label"),
    "spaces": each_line(lambda line: f" {line.replace(',', ' , ')}\u00a0"),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "gap markers": CLEAN.replace("45,,", "45,?,").replace("\n,", "\nN/A,"),
    "other gap markers": CLEAN.replace("45,,", "45,null,").replace("\n,", "\nNA,"),
    "index": indexed(""),
    "index saved twice": indexed("Unnamed: 0"),
}


@pytest.mark.parametrize("required", [(), ("LABEL",)])
@pytest.mark.parametrize("variant", SAME)
def test_variants_give_the_clean_table(read, variant, required):
    frame, failures = read(SAME[variant], required=required)
    assert_frame_equal(frame, EXPECTED, check_exact=True, check_index_type=True)
    assert failures.empty


@pytest.mark.parametrize("name", ["t.CSV", "t.txt", "t.tsv", "t.csv.gz", "t.TSV.GZ"])
def test_extensions(read, name):
    data = CLEAN.encode("utf-16")
    assert_frame_equal(read(gzip.compress(data) if name.lower().endswith("gz") else data, name)[0], EXPECTED)


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1252") for word in ["é", "£5 €", "°C", "ação", "Größe", "l\u2019été", "Ærø"]),
        ("Москва и область", "cp1251"),
        ("東京都の天気です", "cp932"),
        ("Ã© 👍", "utf-8"),
    ],
)
def test_encoding_that_shows_only_late(read, word, encoding):
    content = ("x,town\n" + "1,a\n" * 9000 + f"2,{word}\n" * 5).encode(encoding)
    assert read(content, reading=Reading(encoding))[0]["town"].iloc[-1] == word
    if encoding != "utf-8":
        with pytest.raises(DataError, match="Line 9,002 is not UTF-8"):
            read(content)


REFUSED = {
    "empty": "",
    "header only": "a,b\n",
    "duplicate names": CLEAN.replace("zip", "age "),
    "short row": CLEAN + "1,2\n",
    "long row": CLEAN.replace("São Paulo", "São Paulo, SP"),
    "every row long": "a,b,c,label\n" + "x,1,2,3,ok\n" * 3,
    "open quote": CLEAN.replace("ok", '"ok', 1),
    "stray quotes": CLEAN.replace("ok", '"ok', 2),
    "no header": "\n".join(LINES[1:]),
    "no header, only text": "low,a,ok\nlow,b,ok\nhigh,a,bad\n",
    "unnamed column": CLEAN.replace("zip", ""),
    "units": CLEAN.replace("label\n", "label\nyears,kg,,,\n"),
    "two headers": "person,person2,place,place2,class\n" + CLEAN,
    "totals": CLEAN + "156,1308.25,,Total,\n",
    "totals without a word": CLEAN + "156,1308.25,,,\n",
    "comma reads two ways": 'x,label\n12,a\n"1,234",b\n',
    "point reads two ways": "x;label\n12;a\n1.234;b\n",
    "both marks": 'x,y\n0.5,"1,2"\n1.5,"2,3"\n',
    "mixed encodings": CLEAN.encode() + b"1,2.5,3,\xe9,ok\n",
    "workbook named csv": b"PK\3\4\0\0",
}


def test_refusals(read, snapshot):
    messages = []
    for name, content in REFUSED.items():
        with pytest.raises(DataError) as refusal:
            read(content)
        messages.append(f"{name}\n  {refusal.value}\n")
    snapshot("files_refused", "".join(messages))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz"])
@pytest.mark.parametrize("content", [b"", CLEAN.encode(), gzip.compress(CLEAN.encode())[:-20]])
def test_damaged_files(read, name, content):
    with pytest.raises(DataError, match=f"Cannot read {name}"):
        read(content, name)


def test_wrong_paths(read, tmp_path):
    with pytest.raises(SettingsError, match="no file"):
        read_table(tmp_path / "missing.csv")
    with pytest.raises(SettingsError, match="folder"):
        read_table(tmp_path)
    with pytest.raises(SettingsError, match=r"\.parquet or \.xlsx"):
        read(CLEAN, "t.json")


@pytest.mark.parametrize("header", ["0,1,2,label", "2019,2020,2021,label"])
def test_numbered_columns_are_a_header(read, header):
    assert ",".join(read(f"{header}\n5,3,9,a\n6,1,8,b\n")[0]) == header


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("weight, kg;label\n1,5;a\n2,5;b\n3,25;a\n", ["weight, kg", "label"]),
        ("Title\ntags,label\na;b,x\nc;d,y\ne;f,z\n", ["tags", "label"]),
        ("tags\na\nb;c\nd\ne\n", ["tags"]),
        ("Title\n\nx;y;z\n" + "1,5;2,5;3,5\n4,5;5,5;6,5\n" * 40, ["x", "y", "z"]),
        ("Title\n" + ";".join(WIDE) + "\n" + (";".join(["0,123456789"] * len(WIDE)) + "\n") * 9, WIDE),
    ],
    ids=["comma in a name", "semicolons in text", "one column", "only decimal commas", "wide"],
)
def test_other_separators_within_cells(read, text, names):
    assert list(read(text)[0]) == names


def test_nul_padding_does_not_stop_the_separator_being_found(read):
    assert list(read("Title\nx;y\n1,5;a\0\n2,5;b\n")[0]["x"]) == [1.5, 2.5]


def test_a_class_given_as_the_target_does_not_move_the_header(read):
    assert_frame_equal(read(CLEAN, required=["fraud"])[0], EXPECTED)


def test_text_with_line_breaks_and_a_level_named_total(read):
    frame, _ = read('x,note\n1,Total\n7,"a,\n""b"""\n3,Total\n')
    assert list(frame["note"]) == ["Total", 'a,\n"b"', "Total"]


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        ([2**63 - 1, -(2**63)], "int64", [2**63 - 1, -(2**63)]),
        ([2**53 + 1, ""], "Int64", [2**53 + 1]),
        ([2**64 - 1, 0], "uint64", [2**64 - 1, 0]),
        (["+5", "\u22123"], "int64", [5, -3]),
        (["1.0", "2"], "float64", [1, 2]),
        (["inf", "1e3", "NaN"], "float64", [np.inf, 1000]),
        (["1.234", "5.678"], "float64", [1.234, 5.678]),
        (["1,234", "1,234,567", "1,23,456"], "int64", [1234, 1234567, 123456]),
        (["1,234", "0,5"], "float64", [1.234, 0.5]),
        (["True", "False"], "bool", [True, False]),
        (["True", ""], "boolean", [True]),
        (["", ""], "float64", []),
    ],
)
def test_inferred_types(column, cells, dtype, values):
    read, failed = column(cells)
    assert (str(read.dtype), list(read.dropna()), failed) == (dtype, values, [])


@pytest.mark.parametrize(
    "cells",
    [
        [str(2**64), "1"],
        ["+4915112345678", "+4915112345679"],
        ["250.01", "038.9", "428"],
        ["0x1F", "0x20"],
        ["TRUE", "FALSE"],
        ["2020-01-01", "2020-01-02"],
        ["192.168.100.200", "192.168.100.201"],
        ["1", "2", "3", "X"],
        ["2", "3", "4", "5more"] * 50,
        ["2", "4", "more"] * 50,
        ["4G", "5G"] * 50,
        ["NA", "None", "EU"],
        [*map(str, range(1000, 1030)), *(f"PC {number}" for number in range(10))],
    ],
)
def test_codes_and_categories_stay_text(column, cells):
    read, failed = column(cells)
    assert (str(read.dtype), list(read), failed) == ("str", cells, [])


@pytest.mark.parametrize("stray", ["12 kg", "#DIV/0!", "about 5", "(4)", "0x10"])
@pytest.mark.parametrize("numbers", [range(30), [0, 1] * 15, [0.5, 1.25, 7.125, 9.5], np.arange(3000) / 8])
def test_stray_text_among_numbers_fails(column, numbers, stray):
    read, failed = column([*numbers, stray])
    assert (list(read.dropna()), failed) == (list(numbers), [stray])


@pytest.mark.parametrize("spelling", ["{} kg", "${}", "{}%"])
def test_a_column_of_amounts_with_units_is_no_category(column, spelling):
    cells = [spelling.format(number) for number in range(20)]
    read, failed = column(cells)
    assert (read.tolist(), failed) == (list(range(20)), [])


def test_other_columns_decide_a_number_that_reads_two_ways(read):
    assert read("x;y\n1.234;0,5\n")[0]["x"][0] == 1234
    assert read("x;y\n1.234;0.5\n")[0]["x"][0] == 1.234
    assert read('x,y\n"1,234",0.5\n')[0]["x"][0] == 1234


@pytest.mark.parametrize(
    ("kind", "cells", "values", "failed"),
    [
        ("integer", ["1", "1.9", "2.0", "1e3", "", "007", "1e30"], [1, 2, 1000, 7], ["1.9", "1e30"]),
        ("integer", [f"{2**53 + 1}.0", "inf"], [2**53 + 1], ["inf"]),
        ("number", ["1", "x", "y", "?"], [1.0], ["x", "y"]),
        ("number", [2**53 + 1], [2**53 + 1], []),
        ("boolean", ["yes", "", "maybe", "F", "1"], [True, False, True], ["maybe"]),
        (
            "date",
            ["2020-01-31", "20200101", "2020-02-30"],
            [datetime(2020, 1, 31)],
            ["20200101", "2020-02-30"],
        ),
        ("date", ["2020-01-01T01:00+01:00"], [pd.Timestamp("2020-01-01", tz="UTC")], []),
        ("date", ["01/02/2020", ""], [], ["01/02/2020"]),
        ("text", ["1.50", "NA", "True"], ["1.50", "NA", "True"], []),
    ],
)
def test_kinds_lose_nothing(column, kind, cells, values, failed):
    read, found = column(cells, kind)
    assert (read.dropna().tolist(), found) == (values, failed)


def test_failures_name_row_column_and_value(read, snapshot):
    rows = "".join(f"{number}.5,{number},yes,2020-01-01\n" for number in range(12))
    kinds = {"count": "integer", "flag": "boolean", "day": "date"}
    _, failures = read(f"size,count,flag,day\n{rows}12 kg,1.9,maybe,20200101\n", kinds=kinds)
    snapshot("files_failures", describe_failures(failures, "t.csv"))


def test_floats_are_parsed_exactly(column):
    floats = np.random.default_rng(0).integers(0, 0x7FF0 << 48, 5000).view(np.float64)
    assert np.array_equal(column(map(repr, floats.tolist()))[0], floats)


def test_a_small_file_imports_no_other_reader(hypothyroid):
    code = (
        "import sys, pathlib; from steelyard.io.read import read_table;"
        "read_table(pathlib.Path(sys.argv[1]));"
        "print({'arff', 'clevercsv', 'python_calamine', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, hypothyroid], text=True) == "set()\n"


def test_real_tables_read_as_pandas_reads_them(tables):
    paths = sorted(tables.glob("*.csv"))
    assert paths
    for path in paths:
        frame, failures = read_table(path)
        gappy = dict.fromkeys(frame.select_dtypes("Int64").loc[:, frame.isna().any()], "Int64")
        assert_frame_equal(frame, pd.read_csv(path, dtype=gappy))
        assert failures.empty


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_sheet_with_a_title_and_a_margin(tmp_path):
    rows = [list(EXPECTED), *EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()]
    path = workbook(tmp_path / "t.xlsx", data=[["Claims"], [], *([None, *row] for row in rows)])
    assert_frame_equal(read_table(path)[0], EXPECTED)


def test_sheet_errors_dates_and_numbers_as_text(tmp_path):
    rows = [["x", "day", "n"], [1.234, date(2020, 1, 1), "7"], ["#DIV/0!", datetime(2020, 1, 2, 3), 8]]
    frame, failures = read_table(workbook(tmp_path / "t.xlsx", data=rows))
    assert list(failures["value"]) == ["#DIV/0!"]
    assert frame.iloc[0].tolist() == [1.234, datetime(2020, 1, 1), 7]


def test_sheet_text_follows_the_decimal_mark_of_other_text(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["x", "y"], ["4.201", "0,5"]])
    assert read_table(path)[0].iloc[0].tolist() == [4201, 0.5]


def test_required_names_choose_the_sheet(tmp_path):
    path = workbook(tmp_path / "t.xlsx", notes=[["about"], ["a table"]], data=[["x", "Label"], [1, "a"]])
    assert list(read_table(path, required=["label"])[0]) == ["x", "Label"]
    with pytest.raises(DataError, match="sheets 'notes', 'data'"):
        read_table(path)
