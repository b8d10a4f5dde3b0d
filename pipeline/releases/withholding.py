"""What stands in a release's place in a DVC experiment whose table failed the check.

DVC shows the baseline's metrics for an experiment that fails, so there the stages must succeed. They
write this note and no tables, and whoever loads the release gets the check's error.
"""

import json
import os
from pathlib import Path

from ..errors import FidelityError
from ..reports.saving import write_json

WITHHELD = "withheld.json"


def in_experiment() -> bool:
    """Whether `dvc exp run` started this process."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def withhold(reason: str, folder: Path) -> None:
    write_json({"reason": reason}, folder / WITHHELD)


def is_withheld(folder: Path) -> bool:
    return (folder / WITHHELD).is_file()


def check_not_withheld(folder: Path) -> None:
    if is_withheld(folder):
        raise FidelityError(json.loads((folder / WITHHELD).read_bytes())["reason"])
