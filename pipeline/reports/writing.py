"""Write a report to a file."""

from collections.abc import Callable, Mapping
from typing import Any

from .._utils.json import to_json, write_text
from .._utils.locations import Location
from ..errors import SettingsError


def check_report_name(path: Location | None) -> None:
    """Raise SettingsError unless a report's name ends in .json or .html."""
    if path and path.suffix.lower() not in (".json", ".html"):
        raise SettingsError(f"The report {path} must end in .json or .html.")


def write_report(report: Mapping[str, Any], page: Callable[[], str], path: Location) -> None:
    """Write the report as JSON, or its `page()` as HTML, depending on the extension of `path`."""
    check_report_name(path)
    write_text(to_json(report) + "\n" if path.suffix.lower() == ".json" else page(), path)
