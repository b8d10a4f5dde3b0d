"""The Markdown reports, judged by what a Markdown parser makes of them."""

import random
import re
import shutil

import pytest
from markdown_it import MarkdownIt
from repos import loans, run_stages
from typer.testing import CliRunner

import steelyard
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER
from steelyard.reports import markup

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NASTY = [
    *"\\`*_[]()<>|~#!&$@:-+.= 1aé",
    *(
        "<script>",
        "![x](http://a.org/b)",
        "@team",
        "#12",
        ":fire:",
        "www.a.org",
        "&amp;",
        "<!--",
        "```",
        "1. ",
    ),
]
ON_GITHUB = re.compile(r"@\w|#\d|://|www\.\w|:\w+:|\$")  # what GitHub acts on, outside code


def shown(markdown):
    """The text of each heading, paragraph, item and cell. None may have markup but for code and our bold."""
    found = []
    for token in PARSER.parse(markdown):
        assert token.type not in ("html_block", "fence", "hr", "blockquote_open", "ordered_list_open")
        if token.type == "inline":
            parts = token.children
            assert {part.type for part in parts} <= {"text", "code_inline", "strong_open", "strong_close"}
            assert not [
                part.content for part in parts if part.type == "text" and ON_GITHUB.search(part.content)
            ]
            found.append("".join(part.content for part in parts))
    return found


def test_any_text_is_shown_as_it_is_in_a_list_a_table_and_a_heading():
    chooser = random.Random(0)
    for _ in range(1500):
        value = "".join(chooser.choices(NASTY, k=chooser.randint(1, 7))).strip() or "x"
        page = markup.document(value, markup.bullets([value]), markup.table([value, "b"], [[value, value]]))
        assert shown(page) == [value, value, value, "b", value, value], page


def test_a_line_break_cannot_start_a_block():
    assert shown(markup.document("t", markup.bullets(["a\n\n# b\r| c"]))) == ["t", r"a\n\n# b\r| c"]


def test_the_largest_report_fits_in_a_comment():
    rows = [["<" * 5000] * 6] * 1000
    page = markup.document("t", ["**verdict**"], *[markup.table("abcdef", rows)] * 3)
    assert len(page.encode()) < 65_536
    assert shown(page)[1] == "verdict"
    assert "does not fit" in shown(page)[-1]


def hostile(table):
    names = {"age": "age | <b>@all</b> [x](http://a.org)"}
    return table.rename(columns=names).replace({"label": {"bad": "*bad* #1"}}), names["age"]


def test_the_stages_report_verdicts_counts_drift_scores_and_changes_in_that_order(tmp_path):
    table, age = hostile(loans(800))
    table.to_csv(tmp_path / "loans.csv", index=False)
    shutil.copytree(run_stages(tmp_path), tmp_path / "reference")
    newer = hostile(loans(960, seed=1))[0]
    newer.assign(**{age: newer[age] * 12}).to_csv(tmp_path / "loans.csv", index=False)
    changes = {"reference": "reference", "accept_drift": [age], "ratio": 0.5, "model": "logistic"}
    artifacts = run_stages(tmp_path, ORDER, **changes).parent

    page = (artifacts / "train" / "report.md").read_text(encoding="utf-8")
    assert re.findall("^### (.*)", page, re.MULTILINE)[:4] == [
        "Rows",
        "Drift",
        "Scores",
        "Changed from the reference",
    ]
    texts = shown(page)
    assert texts[1].startswith("Fidelity check: PASSED")
    assert any(text.startswith(f"{age!r}: ") for text in texts)

    def line(name):
        return texts[texts.index(name) + 1 :]

    assert line("*bad* #1")[0] == "120"
    assert line("input rows of class '*bad* #1'")[:3] == ["100", "120", "+20"]
    assert line("oversample.ratio")[:2] == ["1.0", "0.5"]
    assert re.fullmatch(r"0\.\d+ \(0\.\d+ to [01]\.\d+\)", line("ROC AUC")[1])
    assert "### Scores" not in (artifacts / "check" / "report.md").read_text(encoding="utf-8")

    arguments = ["evaluate", artifacts / "train", tmp_path / "loans.csv", "--report", tmp_path / "e.md"]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    assert "ROC AUC" in shown((tmp_path / "e.md").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("outs", "written"), [("report.html", False), ("report.md", True)])
def test_a_report_that_dvc_would_not_keep_is_not_written(tmp_path, outs, written):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    stage = f"{{cmd: steelyard stage check, outs: [artifacts/check/{outs}]}}"
    (tmp_path / "dvc.yaml").write_text(f"stages: {{check: {stage}}}")
    run_stages(tmp_path, ORDER[:6])
    assert (tmp_path / "artifacts/check/report.md").exists() == written


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("balance old.csv -t label -o out.csv", 0, "Fidelity check: PASSED"),
        ("check old.csv new.csv -t label", 4, "Why the check failed"),
        ("diff old.csv new.csv", 5, "1 column drifted"),
        (
            "compare old.csv -t label --model logistic --repeats 1 --threads 1 -S grid={ratio:[1]}",
            0,
            "Candidates",
        ),
    ],
)
def test_each_command_writes_markdown(tmp_path, monkeypatch, command, status, expected):
    monkeypatch.chdir(tmp_path)
    table, age = hostile(loans())
    table.to_csv("old.csv", index=False)
    table.assign(**{age: table[age] * 12}).to_csv("new.csv", index=False)
    arguments = [word.replace(":[", ": [") for word in command.split()]
    result = CliRunner().invoke(app, [*arguments, "--report", "r.md"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    assert any(text.startswith(expected) for text in shown((tmp_path / "r.md").read_text(encoding="utf-8")))


def test_python_saves_markdown(tmp_path):
    steelyard.balance(loans(), "label").save_report(tmp_path / "balance.md")
    steelyard.diff(loans(), loans(seed=1)).save_report(tmp_path / "diff.md")
    assert shown((tmp_path / "balance.md").read_text())[1].startswith("Fidelity check: PASSED")
    assert shown((tmp_path / "diff.md").read_text())[1].startswith("No column drifted")
