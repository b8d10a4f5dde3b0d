"""The public names explain themselves, and no name in the package means two things."""

import ast
import inspect
from collections import Counter
from pathlib import Path

import pytest

import steelyard
from steelyard.settings import SECTION_OF, Settings

TESTS = Path(__file__).parent


def test_dir_shows_the_public_names():
    assert {"balance", "compare", "Balancer", "load_release", "DataError"} <= set(dir(steelyard))
    assert all(hasattr(steelyard, name) for name in dir(steelyard))


@pytest.mark.parametrize(
    "name", ["balance", "compare", "Balancer", "BalancedClassifier", "load_release", "load_model"]
)
def test_help_explains_every_parameter(name):
    public = getattr(steelyard, name)
    documented = [line.partition(" :")[0].lstrip("*") for line in inspect.getdoc(public).splitlines()]
    assert set(inspect.signature(public).parameters) <= set(documented)


@pytest.mark.parametrize("name", ["balance", "Balancer"])
def test_keywords_have_the_defaults_of_the_settings(name):
    defaults = Settings().standalone().flat()
    parameters = inspect.signature(getattr(steelyard, name)).parameters
    no_settings = ("table", "target", "random_state")
    given = {key: value.default for key, value in parameters.items() if key not in no_settings}
    assert given == {key: defaults[key] for key in given}
    assert {key for key in defaults if SECTION_OF[key] in ("clean", "oversample", "check")} <= set(given)


def test_an_unknown_keyword_gets_a_hint():
    with pytest.raises(steelyard.SettingsError, match="Did you mean 'k'"):
        steelyard.Balancer(k_neighbors=3)


def test_no_two_classes_share_a_name():
    trees = (
        ast.parse(path.read_text(encoding="utf-8")) for path in (TESTS.parent / "pipeline").rglob("*.py")
    )
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
