"""The marker that replaces a release in a DVC experiment whose table drifted or failed the check.

DVC shows the baseline's metrics for an experiment that fails, so there the stages must succeed. They write
this marker and no tables, and loading the release raises the check's error.
"""

import json

from .._utils.json import write_json
from .._utils.locations import Location
from ..errors import DriftError, FidelityError

WITHHELD = "withheld.json"


def withhold(error: FidelityError | DriftError, folder: Location) -> None:
    """Write the marker."""
    write_json({"reason": str(error), "drift": isinstance(error, DriftError)}, folder / WITHHELD)


def is_withheld(folder: Location) -> bool:
    """Whether a folder holds the marker instead of a release."""
    return (folder / WITHHELD).is_file()


def check_not_withheld(folder: Location) -> None:
    """Raise the error that stopped the release, if it was withheld."""
    if is_withheld(folder):
        marker = json.loads((folder / WITHHELD).read_bytes())
        raise (DriftError if marker.get("drift") else FidelityError)(marker["reason"])
