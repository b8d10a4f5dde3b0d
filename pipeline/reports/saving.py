"""Write text and JSON, whole or not at all."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..tables.files.atomic import replacing

if TYPE_CHECKING:
    from ..steps.check_other import Comparison
    from ..steps.run import Outcome


def as_json(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False, default=str)


def write_text(text: str, path: Path) -> None:
    with replacing(path) as new:
        new.write_text(text, encoding="utf-8", newline="\n")


def write_json(data: Any, path: Path) -> None:
    write_text(as_json(data) + "\n", path)


def write_report(facts: dict[str, Any], judged: "Outcome | Comparison", path: Path) -> None:
    """As JSON or as a page, by the extension."""
    if path.suffix.lower() == ".json":
        write_json(facts, path)
    else:
        from .page import render
        from .views import views_of

        write_text(render(facts, views_of(judged)), path)
