"""The options that several commands share, and how flags become settings."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import Argument, Exit, Option, echo

from .._utils.locations import Location, as_location, full_text
from ..errors import FidelityError, SettingsError
from ..settings import SECTION_OF, Settings, check_usable, meaning_of, setting_named
from ..settings.values import MEASURES, MODELS, OBJECTIVES, Method

if TYPE_CHECKING:
    PathOrUrl = Location
else:
    PathOrUrl = type("path", (), {})  # Typer accepts no union. It only shows this type's name in the help


def path_argument(metavar: str, help: str) -> Any:
    """An argument, as in `Annotated[PathOrUrl, path_argument("MODEL", "...")]`."""
    return Argument(metavar=metavar, help=help, parser=as_location)


def path_option(*flags: str, help: str) -> Any:
    """An option, as in `Annotated[PathOrUrl | None, path_option(help="...")]`."""
    return Option(*flags, metavar="FILE", help=help, parser=as_location)


InputFile = Annotated[
    PathOrUrl,
    path_argument("INPUT", "CSV, TSV, Parquet, xlsx, a Parquet folder or Delta: a path or a URL."),
]
Target = Annotated[str, Option("--target", "-t", metavar="COL", help="The column that holds the class.")]
OutputFile = Annotated[PathOrUrl, path_option("--output", "-o", help="Its extension sets the format.")]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a summary.")]
ReportFile = Annotated[PathOrUrl | None, path_option(help="Also write the report, as .html, .md or .json.")]
ROLES = ("id", "categorical", "numeric", "integer", "carried", "weight", "group", "entity")
READING = ("encoding", "header")
# The options that only change a setting, by their panel in --help: the type, placeholder and help of each.
SETTING_OPTIONS: dict[str | None, dict[str, tuple[Any, str | None, str]]] = {
    None: {
        "seed": (int, "N", "The same input and seed give the same bytes. Default 0."),
        "schema": (str, "FILE", "A pandera schema: YAML, module:Name or file.py:Name."),
        "set_aside": (float, "F", "Set up to this share of rows aside if they are invalid, and go on."),
        "reference": (str, "PATH", "An earlier release or table. Drift from it stops the release."),
        "normalized": (bool, None, "Write numbers min-max scaled."),
        "encoding": (str, "NAME", "Of a text file that is not UTF-8, such as cp1252 from Excel."),
        "header": (bool, None, "Without a header, columns are named 0, 1, 2 and so on."),
        "assignments": (list[str], "NAME=VALUE", "Any setting of params.yaml, such as k=3."),
    },
    "Sampling": {
        "method": (Method, "M", f"{', '.join(get_args(Method))}. The first is the default."),
        "ratio": (float, "R", "Grow each class to this share of the largest. Default 1."),
        "overlap": (Literal["before", "after", "off"], None, "When to delete overlap. Default before."),
        "restore": (bool, None, "Keep each column's shape, and the rules. Default on."),
        "shuffle": (bool, None, "Write the rows in random order. Default: the real rows first."),
        "enforce": (bool, None, "Write no table if the check fails. Default on."),
    },
    "Cross-validation": {
        "models": (list[str], "MODEL", f"{', '.join(MODELS)}, or file.py:name. Repeat to average."),
        "metric": (str, "OBJECTIVE", f"{', '.join(MEASURES)}, like {OBJECTIVES}, or a scikit-learn scorer."),
        "exhaustive": (bool, None, "Try every method, and not only the few that can change the advice."),
        "folds": (int, "N", "Default 5; fewer if a class is small."),
        "repeats": (int, "N", "How often the folds are drawn. Default 2."),
    },
    "Training": {
        "model": (str, "MODEL", f"{', '.join(MODELS)}, or file.py:name. Implies --train."),
        "threshold": (str, "T", f"balanced, tuned, a probability, or like {OBJECTIVES}."),
        "model_params": (list[str], "NAME=VALUE", "Passed to the model, such as learning_rate=0.05."),
        "refit": (bool, None, "After scoring, fit the saved model on the held-out rows too."),
    },
    "Test rows": {
        "test_size": (float, "F", "First hold out this share of the rows."),
        "validation_size": (float, "F", "Also hold out this share, for early stopping and calibration."),
        "time": (str, "COL", "The column that orders the rows. The latest are held out."),
        "test_from": (str, "TIME", "Hold out the rows from this time on, such as 2025-07-01."),
        "gap": (str, "SPAN", "Leave out the rows this close before the held-out ones, such as 10d."),
        "label_delay": (str, "SPAN", "Leave out the newest rows, whose labels are not final, such as 30d."),
        "test_table": (str, "FILE", "Use your own test rows instead."),
    },
    "Columns (inferred unless named; repeat a flag for more)": {
        role: (str if role in ("weight", "group") else list[str], "COL", f"{meaning_of(role).capitalize()}.")
        for role in ROLES
    },
    "Where it runs": {
        "engine": (Literal["local", "dask"], None, "dask streams Parquet larger than memory."),
        "scheduler": (str, "ADDRESS", "A dask.distributed cluster to use."),
        "workers": (int, "N", "Dask processes to start here."),
        "threads": (int, "N", "Default: all cores. Results do not depend on it."),
    },
}
FLAGS = {
    "assignments": ("--set", "-S"),
    "model_params": ("--param",),
    "models": ("--model",),
    "normalized": ("--normalized",),
}
Command = Callable[..., None]


def with_options(*names: str) -> Callable[[Command], Command]:
    """Add some of the `SETTING_OPTIONS` to a command, which receives them in `**shared`."""

    def add(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        for panel, options in SETTING_OPTIONS.items():
            for name, (kind, metavar, text) in ((n, option) for n, option in options.items() if n in names):
                flags = FLAGS.get(name, () if kind is bool else (f"--{name.replace('_', '-')}",))
                option = Option(
                    None, *flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
                )
                own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind | None))
        command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        return command

    return add


def settings_from(
    base: Settings, options: dict[str, Any], command: str, without: Collection[str], but: Collection[str] = ()
) -> Settings:
    """Apply `--set`, and each option that is named like a setting, to the `base` settings.

    The command has no use for the settings and sections in `without`, except the settings in `but`.
    """
    changes = {}
    options = options | options["shared"]
    model_params = dict(_assigned("--param", text) for text in options.get("model_params") or ())
    for name, value in (_assigned("--set", text) for text in options.get("assignments") or ()):
        section, inside, key = name.partition("params.")
        if inside and section in ("", "train.", "steelyard.train."):
            model_params[key] = value
        else:
            changes[setting_named(name)] = value
    if model_params:
        changes["params"] = (changes.get("params") or base.train.params or {}) | model_params
    staged = () if command == "init" else ("reference", "accept_drift")
    check_usable(changes, f"`steelyard {command}`", ("version", "input", "target", *staged, *without), but)
    given = {name: value for name, value in options.items() if name in SECTION_OF and value not in (None, [])}
    given.pop("params", None)  # `compare --params` names a file of settings
    changes |= {
        name: full_text(value) if isinstance(value, Location) else value for name, value in given.items()
    }
    with suppress(KeyError, ValueError):
        changes["threshold"] = float(given["threshold"])
    return base.changed(**changes)


def _assigned(flag: str, text: str) -> tuple[str, Any]:
    """Read the NAME=VALUE that follows a flag. The value is YAML."""
    from .._utils.yaml import load_yaml

    name, equals, value = text.partition("=")
    if not equals:
        raise SettingsError(f"{flag} takes NAME=VALUE, such as k=3, not {text!r}.")
    return name, load_yaml(value, f"The value of {flag} {name}")


def exit_unless(accepted: bool, results: dict[str, Any]) -> None:
    """Print why the check failed and exit with status 4, unless the table is `accepted`."""
    if not accepted:
        from ..checks.messages import failure_message

        echo(failure_message(results["problems"], results["advice"]), err=True)
        raise Exit(FidelityError.exit_status)
