"""Options that several commands share, and how flags become settings."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from ..errors import FidelityError, SettingsError
from ..params import load_yaml, read_params
from ..settings import SECTION_OF, Settings, check_usable, setting_named

COLUMNS = "Columns (inferred unless named; repeat a flag for more)"


def _role(flag: str, meaning: str) -> Any:
    return Option(flag, metavar="COL", help=meaning, rich_help_panel=COLUMNS)


Input = Annotated[
    Path, Argument(metavar="INPUT", help="CSV, TSV, Parquet or xlsx file, or a Parquet folder.")
]
Target = Annotated[str, Option("--target", "-t", metavar="COL", help="The column that holds the class.")]
Schema = Annotated[
    str | None, Option(metavar="FILE", help="pandera schema: YAML, module:Name or file.py:Name.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of a text file that is not UTF-8, such as cp1252 from Excel.")
]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Without a header, columns are named 0, 1, 2 and so on.",
        show_default=False,
    ),
]
Seed = Annotated[
    int | None, Option(metavar="N", help="The same input and seed give the same bytes. Default 0.")
]
Threads = Annotated[int | None, Option(metavar="N", help="Default: all cores. Results do not depend on it.")]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a summary.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Also write the report, as .json or .html.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", "-S", metavar="NAME=VALUE", help="Any setting of params.yaml, such as k=3."),
]
Ids = Annotated[list[str] | None, _role("--id", "Out of the distance; empty in synthetic rows.")]
Categorical = Annotated[
    list[str] | None, _role("--categorical", "Codes, not quantities; copied from the parent.")
]
Numeric = Annotated[list[str] | None, _role("--numeric", "Interpolated, even if its values are whole.")]
Integer = Annotated[list[str] | None, _role("--integer", "Interpolated, then rounded without bias.")]
Carried = Annotated[list[str] | None, _role("--carried", "Out of the distance; copied from the parent.")]
Weight = Annotated[str | None, _role("--weight", "Sample weights; copied from the parent.")]
Group = Annotated[str | None, _role("--group", "Rows that share a value stay on one side of a split.")]


def settings_from(
    base: Settings | Path,
    options: dict[str, Any],
    command: str,
    without: Collection[str],
    but: Collection[str] = (),
) -> Settings:
    """`base`, or the params file there, changed by `--set` and by each option named as a setting.

    The command has no use for the settings and sections `without`, apart from the settings in `but`.
    """
    changes = {}
    for assignment in options.get("assignments") or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes NAME=VALUE, such as k=3, not {assignment!r}.")
        changes[setting_named(name)] = load_yaml(value, f"The value of --set {name}")
    check_usable(changes, f"`steelyard {command}`", ("version", "input", "target", *without), but)
    given = {name: value for name, value in options.items() if name in SECTION_OF and value not in (None, [])}
    changes |= {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}
    return (read_params(base) if isinstance(base, Path) else base).changed(**changes)


def check_report_name(report: Path | None) -> None:
    if report and report.suffix.lower() not in (".json", ".html"):
        raise SettingsError(f"The report {report} must end in .json or .html.")


def exit_unless(accepted: bool, facts: dict[str, Any]) -> None:
    """End with status 4 and the reasons, once the report has been shown."""
    if not accepted:
        from ..fidelity.wording import failure_message

        echo(failure_message(facts["problems"], facts["advice"]), err=True)
        raise Exit(FidelityError.exit_status)
