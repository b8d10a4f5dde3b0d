"""Read params.yaml as DVC does: YAML 1.2, in which `off` is text and `1e-05` a number."""

from pathlib import Path
from typing import Any

from .errors import SettingsError
from .settings import Settings, parse

NAMESPACE = "steelyard"  # the key that holds the settings in a file shared with other stages


def load_yaml(text: str | Path, source: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise SettingsError(f"{source} is not valid YAML: {error}") from error
    except OSError as error:
        raise SettingsError(f"Cannot read {source}: {error.strerror}.") from error


def read_params(path: Path) -> Settings:
    tree = load_yaml(path, str(path)) or {}
    return parse(tree.get(NAMESPACE, tree) if isinstance(tree, dict) else tree, str(path))
