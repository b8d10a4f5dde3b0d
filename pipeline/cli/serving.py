"""What `steelyard apply` and `steelyard predict` share: their options, output files and summary."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .._utils.locations import Location
from .._utils.user_code import file_behind
from ..errors import SettingsError, listing
from . import options as o

if TYPE_CHECKING:
    from ..steps.apply import Applied

SchemaOverride = Annotated[
    str | None,
    Option(metavar="FILE", help="Use this schema, its category lists too, instead of the stored one."),
]
OPTIONS = (*o.READING, "set_aside")


def serve(
    work: "Callable[..., Applied]", inputs: list[Location], output: Location, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Write what `work` makes of the last input, and any rows set aside, as one transaction."""
    from .._utils.atomic import check_output, transaction
    from ..io.write import check_format, write_for_spreadsheet, write_table
    from .outputs import Outputs, check_no_strays

    schema, force, shared = options["schema"], options["force"], options["shared"]
    aside = Outputs(output, None, None).beside("set-aside")
    paths = [output, aside] if shared["set_aside"] else [output]
    check_format(output)
    for path in paths:
        check_output(path, filter(None, (*inputs, file_behind(schema) if schema else None)), force)
        if path.is_dir():
            raise SettingsError(f"{path} is a folder. Choose another output.")
    check_no_strays([aside], [*paths, *inputs], output)
    result = work(inputs[-1], schema, **shared | {"set_aside": shared["set_aside"] or 0.0})
    with transaction(paths, force) as new:
        write_table(result.table, new[output])
        if shared["set_aside"]:
            write_for_spreadsheet(result.set_aside, new[aside])
    return result.report | {"written": paths}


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
