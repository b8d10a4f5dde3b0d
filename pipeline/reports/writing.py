"""Write a report to a file."""

from pathlib import Path

from .._utils.json import write_json, write_text
from ..steps.check_external import ExternalCheck
from ..steps.run import Run
from .page import render
from .report import Report
from .views import views_of


def write_report(report: Report, checked: Run | ExternalCheck, path: Path) -> None:
    """Write the report as JSON or as an HTML page, depending on the extension of `path`."""
    if path.suffix.lower() == ".json":
        write_json(report, path)
    else:
        write_text(render(report, views_of(checked)), path)
