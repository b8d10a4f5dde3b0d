"""From a file to files: what `steelyard balance` reads, refuses to overwrite, and writes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..blocks.engines import engine_for
from ..errors import SettingsError
from ..reports.facts import Facts, report
from ..reports.saving import write_report
from ..settings import Settings
from ..tables.files.atomic import guard, located, transaction
from ..tables.files.write import check_format, write_for_people, write_table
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
    companions = {word: outputs.beside(word) for word in ("test", "set-aside")}
    if not local:
        companions["set-aside"] = Path(f"{str(companions['set-aside']).removesuffix('.parquet')}.parquet")
    test = companions["test"] if settings.split.test_size or settings.split.test_table else None
    aside = companions["set-aside"] if settings.validate.set_aside else None
    for path in filter(None, (outputs.table if local else None, outputs.lineage)):
        check_format(path)
    paths = list(filter(None, (outputs.table, test, aside, outputs.lineage, outputs.report)))
    inputs = _inputs(source, settings)
    _guard(paths, inputs, force)
    _check_no_strays(companions.values(), [*paths, *inputs], outputs.table)

    with engine_for(settings.run, inputs[:1], outputs.table) as engine:
        outcome = run(source, settings, schema_of(settings), engine)
        facts, training = report(outcome, brief), outcome.balanced.training
        with transaction(paths, force) as new:
            if facts["passed"] or not settings.check.enforce:
                if local:
                    check_format(outputs.table, facts["rows"]["output"], len(training.data.roles))
                save(outcome.table, new[outputs.table])
                if test:
                    save(outcome.test, new[test])
                if aside:
                    write_for_people(set_aside_rows(training.data), new[aside])
                if outputs.lineage:
                    write_table(lineage(outcome.balanced, settings), new[outputs.lineage])
            if outputs.report:
                write_report(facts, outcome, new[outputs.report])
            written = [str(path) for path in paths if new[path].exists()]
    return facts, written


def _inputs(source: Path, settings: Settings) -> list[Path]:
    schema, test = settings.validate.schema, settings.split.test_table
    return [path for path in (source, schema and schema_file(schema), test and Path(test)) if path]


def _check_no_strays(companions: Iterable[Path], known: list[Path], table: Path) -> None:
    """An earlier run's test rows would pass for this run's, although this one trains on them."""
    for path in companions:
        if os.path.lexists(path) and located(path) not in map(located, known):
            raise SettingsError(
                f"{path} would not belong to the new {table}, as this run makes no such file. "
                "Delete it, ask for it again, or choose another output."
            )


def _guard(outputs: list[Path], inputs: list[Path], force: bool) -> None:
    seen = set()
    for path in outputs:
        guard(path, inputs, force)
        if located(path) in seen:
            raise SettingsError(f"Two outputs would be written to {path}. Give each its own name.")
        seen.add(located(path))
        # --force replaces an earlier output, and never a folder of someone's other files.
        if path.is_dir() and not all(file.match("part-*.parquet") for file in path.iterdir()):
            raise SettingsError(f"{path} is a folder with other files in it. Choose another output.")
