"""The examples in the package's docstrings, under the name that it installs as."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "pipeline"
MODULES = [
    ".".join(("steelyard", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, monkeypatch):
    monkeypatch.chdir(PACKAGE.parent)
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted or "+SKIP" in inspect.getsource(import_module(name))
    assert not failed
