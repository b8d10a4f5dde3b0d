"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from steelyard.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    for folder in ("data", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in blocks(page, "python"):
        exec(compile(example, page.name, "exec"), names)
    assert len(names) > 2


def test_commands_on_the_example_table_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    lines = [line for page in PAGES for text in blocks(page, "(?:console|sh)") for line in text.splitlines()]
    lines = [line for line in lines if "steelyard " in line and "data/hypothyroid.csv" in line]
    commands = dict.fromkeys(tuple(shlex.split(line.removeprefix("$ "), comments=True)) for line in lines)
    runnable = [
        words[1:] for words in commands if words[:1] == ("steelyard",) and "data/hypothyroid.csv" in words
    ]
    assert len(runnable) > 2
    for words in runnable:
        quick = ("--model", "logistic", "--repeats", "1", "--threads", "1") if words[0] == "compare" else ()
        result = CliRunner().invoke(app, [*words, *quick], catch_exceptions=False)
        assert result.exit_code == 0, (words, result.output)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, anchor)
    assert all(f"docs/{page.name}" in PAGES[0].read_text(encoding="utf-8") for page in PAGES[2:])
