"""Write a report to a file."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from .._utils.atomic import to_json, write_text
from .._utils.locations import Location
from ..errors import SettingsError

ReportKind = Literal["run", "drift", "evaluation", "comparison"]


def check_report_name(path: Location | None) -> None:
    """Raise SettingsError unless a report's name ends in .html, .md or .json."""
    if path and path.suffix.lower() not in (".html", ".md", ".json"):
        raise SettingsError(f"The report {path} must end in .html, .md or .json.")


def write_report(
    report: Mapping[str, Any], page: Callable[[], str], path: Location, kind: ReportKind = "run"
) -> None:
    """Write the report as JSON, as Markdown of its `kind`, or as its `page()`, by the extension of `path`."""
    check_report_name(path)
    if path.suffix.lower() == ".json":
        write_text(to_json(report) + "\n", path)
    elif path.suffix.lower() == ".md":
        from .markdown import MARKDOWN

        write_text(MARKDOWN[kind](report), path)
    else:
        write_text(page(), path)
