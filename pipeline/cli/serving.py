"""What `steelyard apply` and `steelyard predict` share: their options, output files and summary."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .._utils.locations import Location
from ..errors import listing
from ..settings import Settings
from . import options as o

if TYPE_CHECKING:
    from ..steps.apply_blocks import Work
    from ..steps.layout import TrainingLayout

SchemaOverride = Annotated[
    str | None,
    Option(metavar="FILE", help="Use this schema, its category lists too, instead of the stored one."),
]
ENGINE = tuple(o.SETTING_OPTIONS["Where it runs"])
OPTIONS = (*o.READING, "set_aside", *ENGINE)


def serve(
    work: "Work", like: "TrainingLayout", inputs: list[Location], output: Location, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Write what `work` makes of the last input, and any rows set aside, as one transaction."""
    from ..steps.apply import ApplyOptions
    from .serving_outputs import serve_to_files

    shared = options["shared"]
    run = Settings().changed(**{name: shared[name] for name in ENGINE if shared[name] is not None}).run
    asked = ApplyOptions(
        options["schema"],
        shared["encoding"],
        shared["header"],
        shared["set_aside"] or 0.0,
        options.get("keep_ids", True),
    )
    return serve_to_files(work, like, asked, inputs, output, run, options["force"])


def format_served(report: Mapping[str, Any]) -> str:
    """The findings and notes, and what was written."""
    from ..reports.drift import drift_lines
    from ..reports.terminal import printable
    from ..steps.apply import describe_finding

    lines = [*map(describe_finding, report["findings"]), *report["notes"]]
    if report["drift"]:
        lines += ["These rows have drifted from the training rows:", *drift_lines(report["drift"])]
    if report["ignored"]:
        lines.append(f"Left out, as training lacks them: {listing(report['ignored'])}.")
    output, *aside = report["written"]
    lines.append(
        f"Wrote {report['rows']:,} rows to {output}"
        + "".join(f", and {report['set_aside']:,} to {path}" for path in aside)
        + "."
    )
    return "\n".join(map(printable, lines))
