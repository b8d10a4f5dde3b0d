"""Load a schema from a YAML file, `module:Name`, `file.py:Name`, or a pandera object."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..._utils import host
from ..._utils.locations import Url, as_location
from ..._utils.user_code import CODE_REFERENCE, file_behind, importing_from, load_object
from ...errors import SettingsError, error_context
from .schema import Schema

if TYPE_CHECKING:
    from pandera.pandas import DataFrameModel, DataFrameSchema


@host.untouched()
def load_schema(source: "str | Path | Schema | DataFrameSchema | type[DataFrameModel]") -> Schema:
    """Load a schema. Anything wrong with it is a SettingsError that names the place."""
    from .fields import convert

    if isinstance(source, Schema):
        return source
    if not isinstance(source, str | Path):
        name = getattr(source, "__name__", None) or getattr(source, "name", None) or "the schema"
        with error_context(name):
            return convert(source, name)
    name = str(source)
    if isinstance(url := as_location(name), Url):
        raise SettingsError(
            f"The schema {url} must be a local file, as it is versioned with the code. Download it."
        )
    with error_context(name):
        path = file_behind(name)
        if path is not None and not path.is_file():
            raise ValueError("no such file. Draft a schema with `steelyard schema`.")
        if CODE_REFERENCE.fullmatch(name):
            found, folders = load_object(name)
            with importing_from(folders):
                return replace(convert(found, name), folders=folders)
        if name.endswith(".py"):
            raise ValueError(f"name the schema in this file, as in {name}:Name")
        from .from_yaml import read_yaml

        return convert(read_yaml(Path(name).read_text(encoding="utf-8-sig")), name)


@host.untouched()
def schema_from_yaml(text: str) -> Schema:
    """Load the YAML schema that a release or a model has stored."""
    from .fields import convert
    from .from_yaml import read_yaml

    return convert(read_yaml(text), "the release's schema")
