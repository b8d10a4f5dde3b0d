"""The files that commands write: check that they can be written safely, then run and write them."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any

from .._utils.atomic import check_output, resolve_parents, transaction
from .._utils.locations import Location, as_location, is_taken
from .._utils.uploads import INCOMPLETE
from .._utils.user_code import file_behind
from ..blocks.engines import engine_for
from ..errors import SettingsError
from ..io.write import check_format, write_for_spreadsheet, write_frames, write_table
from ..reports.page import render
from ..reports.report import Report, build_report
from ..reports.views import views_of
from ..reports.writing import write_report
from ..selection import choose_method
from ..settings import RunSettings, Settings
from ..steps.apply import ApplyOptions
from ..steps.layout import TrainingLayout
from ..steps.lineage import lineage
from ..steps.oversample import check_engine
from ..steps.run import Run
from ..steps.validate import schema_of
from ..validation.table_checks import set_aside_rows

if TYPE_CHECKING:
    from ..steps.apply_blocks import Work

# The files of `steelyard balance`: check that they can be written safely, then run and write them.


@dataclass(frozen=True)
class Outputs:
    """The paths that the user asked for."""

    table: Location
    lineage: Location | None
    report: Location | None

    def beside(self, word: str) -> Location:
        """The path of a companion table, such as the test rows.

        >>> Outputs(as_location("out.v2.csv.gz"), None, None).beside("test").name
        'out.v2.test.csv.gz'
        """
        ending = "".join(self.table.suffixes[-2 if self.table.suffix.lower() == ".gz" else -1 :])
        return self.table.with_name(f"{self.table.name.removesuffix(ending)}.{word}{ending}")


def balance_to_files(
    source: Location, outputs: Outputs, settings: Settings, force: bool, brief: bool = False
) -> tuple[Report, list[str]]:
    """Return the report and the paths written. If an enforced check fails, only the report is written."""
    check_engine(settings)
    local = settings.run.engine == "local"
    companions = {word: outputs.beside(word) for word in ("test", "validation", "set-aside")}
    if not local:
        companions["set-aside"] = as_parquet(companions["set-aside"])
    tested = settings.split.test_size or settings.split.test_table or settings.split.test_from is not None
    test = companions["test"] if tested else None
    validation = companions["validation"] if settings.split.validation_size else None
    aside = companions["set-aside"] if settings.validate.set_aside else None
    for path in filter(None, (outputs.table if local else None, outputs.lineage)):
        check_format(path)
    paths = list(filter(None, (outputs.table, test, validation, aside, outputs.lineage, outputs.report)))
    inputs = _inputs(source, settings)
    guard_outputs(paths, inputs, force)
    check_no_strays(companions.values(), [*paths, *inputs], outputs.table)

    with engine_for(settings.run, inputs[:1], outputs.table) as engine:
        run = choose_method(Run(settings, source, schema_of(settings), engine=engine)).complete()
        report = build_report(run, brief)
        with transaction(paths, force) as new:
            if report["passed"] or not settings.check.enforce:
                if local:
                    check_format(outputs.table, report["rows"]["output"], len(run.data.roles))
                write_frames(run.table, new[outputs.table])
                if test:
                    write_frames(run.test, new[test])
                if validation:
                    write_frames(run.validation, new[validation])
                if aside:
                    write_for_spreadsheet(set_aside_rows(run.data.table, run.data.failures), new[aside])
                if outputs.lineage:
                    write_table(lineage(run), new[outputs.lineage])
            if outputs.report:
                write_report(report, lambda: render(report, views_of(run)), new[outputs.report])
            written = [str(path) for path in paths if new[path].exists()]
    return report, written


def as_parquet(path: Location) -> Location:
    """The same name, ending in .parquet."""
    return path.with_name(f"{path.name.removesuffix('.parquet')}.parquet")


def _is_part(file: Location) -> bool:
    return fnmatch(file.name, "part-*.parquet") or file.name == INCOMPLETE


def _inputs(source: Location, settings: Settings) -> list[Location]:
    schema = settings.validate.schema
    test = settings.split.test_table
    return [path for path in (source, schema and file_behind(schema), test and as_location(test)) if path]


def check_no_strays(companions: Iterable[Location], known: list[Location], table: Location) -> None:
    """Refuse to leave an earlier run's test rows beside a new table that was trained on them."""
    for path in companions:
        if is_taken(path) and resolve_parents(path) not in map(resolve_parents, known):
            raise SettingsError(
                f"{path} would not belong to the new {table}, as this run makes no such file. "
                "Delete it, ask for it again, or choose another output."
            )


def guard_outputs(outputs: list[Location], inputs: list[Location], force: bool) -> None:
    """Refuse outputs that would replace an input, each other, or what Steelyard did not write."""
    seen = set()
    for path in outputs:
        check_output(path, inputs, force)
        if resolve_parents(path) in seen:
            raise SettingsError(f"Two outputs would be written to {path}. Give each its own name.")
        seen.add(resolve_parents(path))
        # --force replaces an earlier output, and never a folder of someone's other files.
        if path.is_dir() and not all(_is_part(file) for file in path.iterdir()):
            raise SettingsError(f"{path} is a folder with other files in it. Choose another output.")


# The files of `steelyard apply` and `predict`: check that they can be written safely, serve, and write.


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
