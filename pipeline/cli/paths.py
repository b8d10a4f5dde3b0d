"""Arguments and options that take a path or a URL. Typer's own `Path` would turn s3:// into s3:/."""

from typing import TYPE_CHECKING, Any

from typer import Argument, Option

from .._utils.locations import Location, as_location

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
