"""Write text and JSON files atomically."""

import json
from typing import Any

from .atomic import atomic_write
from .locations import Location


def to_json(data: Any) -> str:
    """Format data as indented JSON. NaN is an error, and unknown types become text."""
    return json.dumps(data, indent=2, allow_nan=False, default=str)


def write_text(text: str, path: Location) -> None:
    """Write UTF-8 text with Unix line ends."""
    with atomic_write(path) as new:
        new.write_text(text, encoding="utf-8", newline="\n")


def write_json(data: Any, path: Location) -> None:
    """Write data as a JSON file."""
    write_text(to_json(data) + "\n", path)
