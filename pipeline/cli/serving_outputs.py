"""The files of `steelyard apply` and `predict`: check that they can be written safely, serve, and write."""

from typing import TYPE_CHECKING, Any

from .._utils.atomic import check_output, transaction
from .._utils.locations import Location
from .._utils.user_code import file_behind
from ..blocks.engines import engine_for
from ..errors import SettingsError
from ..io.write import check_format, write_for_spreadsheet, write_table
from ..settings import RunSettings, Settings
from ..steps.apply import ApplyOptions
from ..steps.layout import TrainingLayout
from .outputs import Outputs, as_parquet, check_no_strays, guard_outputs

if TYPE_CHECKING:
    from ..steps.apply_blocks import Work


def serve_to_files(
    work: "Work",
    like: TrainingLayout,
    options: ApplyOptions,
    inputs: list[Location],
    output: Location,
    run: RunSettings,
    force: bool,
) -> dict[str, Any]:
    """Write what `work` makes of the last input, and any rows set aside. Return its report."""
    local = run.engine == "local"
    aside = Outputs(output, None, None).beside("set-aside")
    if local:
        check_format(output)
    else:
        aside = as_parquet(aside)
    paths = [output, aside] if options.set_aside else [output]
    schema_file = file_behind(options.schema) if options.schema else None
    if local and output.is_dir():
        check_output(output, inputs, force)
        raise SettingsError(f"{output} is a folder. Choose another output.")
    guard_outputs(paths, [*inputs, schema_file] if schema_file else inputs, force)
    check_no_strays([aside], [*paths, *inputs], output)
    Settings().changed(set_aside=options.set_aside)  # which validates it

    with engine_for(run, inputs[-1:], output) as engine:
        applied = work(inputs[-1], options) if local else None
        with transaction(paths, force) as new:
            if applied:
                write_table(applied.table, new[output])
                report = applied.report
                invalid = applied.set_aside
            else:
                from ..steps.apply_blocks import serve_in_blocks

                report, invalid = serve_in_blocks(work, like, options, inputs[-1], new[output], engine)
            if options.set_aside:
                write_for_spreadsheet(invalid, new[aside])
    return report | {"written": paths}
