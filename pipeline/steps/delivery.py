"""From a file to files: what `steelyard balance` reads, refuses to overwrite, and writes."""

from dataclasses import dataclass
from pathlib import Path

from ..blocks.engines import engine_for
from ..errors import SettingsError
from ..reports.facts import Facts, report
from ..reports.saving import write_report
from ..settings import Settings
from ..tables.files.atomic import guard
from ..tables.files.write import check_format, write_table
from ..tables.schemas.load import schema_file
from .lineage import lineage, set_aside_rows
from .oversample import refuse_unstreamable
from .run import run
from .saving import save
from .validate import schema_of


@dataclass(frozen=True)
class Outputs:
    table: Path
    lineage: Path | None
    report: Path | None

    def beside(self, word: str) -> Path:
        """
        >>> Outputs(Path("out.v2.csv.gz"), None, None).beside("test").name
        'out.v2.test.csv.gz'
        """
        ending = "".join(self.table.suffixes[-2 if self.table.suffix.lower() == ".gz" else -1 :])
        return self.table.with_name(f"{self.table.name.removesuffix(ending)}.{word}{ending}")


def deliver(
    source: Path, outputs: Outputs, settings: Settings, force: bool, brief: bool = False
) -> tuple[Facts, list[str]]:
    """The report, and the paths written. A failed check that is enforced writes the report alone."""
    refuse_unstreamable(settings)
    local = settings.run.engine == "local"
    test = outputs.beside("test") if settings.split.test_size or settings.split.test_table else None
    aside = outputs.beside("set-aside") if settings.validate.set_aside else None
    if aside and not local:
        aside = aside.with_name(f"{aside.name.removesuffix('.parquet')}.parquet")
    for path in filter(None, (outputs.table if local else None, outputs.lineage)):
        check_format(path)
    _guard([outputs.table, test, aside, outputs.lineage, outputs.report], source, settings, force)

    written: list[Path] = []
    with engine_for(settings.run) as engine:
        outcome = run(source, settings, schema_of(settings), engine)
        facts, training = report(outcome, brief), outcome.balanced.training
        if facts["passed"] or not settings.check.enforce:
            if local:
                check_format(outputs.table, facts["rows"]["output"], len(training.data.roles))
            if aside:
                write_table(set_aside_rows(training.data), aside)
            if outputs.lineage:
                write_table(lineage(outcome.balanced, settings), outputs.lineage)
            if test:
                save(outcome.test, test)
            save(outcome.table, outputs.table)
            written = list(filter(None, (outputs.table, test, aside, outputs.lineage)))
        if outputs.report:
            write_report(facts, outcome, outputs.report)
            written.append(outputs.report)
    return facts, list(map(str, written))


def _guard(outputs: list[Path | None], source: Path, settings: Settings, force: bool) -> None:
    schema, test = settings.validate.schema, settings.split.test_table
    inputs = [path for path in (source, schema and schema_file(schema), test and Path(test)) if path]
    seen = set()
    for path in filter(None, outputs):
        guard(path, inputs, force)
        if path.resolve() in seen:
            raise SettingsError(f"Two outputs would be written to {path}. Give each its own name.")
        seen.add(path.resolve())
        # --force replaces an earlier output, and never a folder of someone's other files.
        if path.is_dir() and not all(file.match("part-*.parquet") for file in path.iterdir()):
            raise SettingsError(f"{path} is a folder with other files in it. Choose another output.")
