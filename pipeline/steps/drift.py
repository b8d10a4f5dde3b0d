"""Compare a table with a reference: a release's real training rows, or another table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._utils.arrays import Mask
from ..blocks.column_arrays import column_ranges
from ..blocks.frames import Frames
from ..blocks.table import Engine, serial_engine
from ..checks.drift import Finding, distance_between, find_drift
from ..io.conform import conform
from ..io.kinds import INFERENCE_ROWS, number_columns
from ..io.names import by_column
from ..io.open_table import Input, name_of
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.transform import Transform, fit_transform
from ..settings import Settings
from ..statistics.profile import Profile, profile_of, sample_rows
from ..statistics.rules.learning import learn_table_rules
from ..validation.labels import with_normalized_labels
from ..validation.roles import NUMBERS, Role, given_roles, infer_roles
from ..validation.table_checks import infinity_failures, raise_if_invalid
from .layout import TrainingLayout
from .validate import open_input, reading_of


@dataclass(frozen=True)
class Drift:
    """The profiles of a reference and of new rows, and how they differ."""

    old: Profile
    new: Profile
    findings: list[Finding]

    @cached_property
    def report(self) -> dict[str, Any]:
        """The findings as plain data, with each column's distance. Both lists have the worst first."""
        drifted = list(dict.fromkeys(finding.column for finding in self.findings))
        distances = {
            name: round(distance_between(self.old.columns[name], now), 4)
            for name, now in self.new.columns.items()
            if name in self.old.columns and now.role != "id"
        }
        return {
            "drifted": drifted,
            "findings": [item._replace(size=round(item.size, 4))._asdict() for item in self.findings],
            "rows": {"reference": self.old.rows, "new": self.new.rows},
            "columns": [
                {"column": name, "distance": distances[name], "drifted": name in drifted}
                for name in sorted(distances, key=lambda name: -distances[name])
            ],
        }


def detect_drift(table: Frames, among: Mask, reference: TrainingLayout) -> Drift:
    """Compare the masked rows of a table that is aligned with the reference."""
    old, transform = reference.profile, reference.transform
    assert old is not None
    table = table.view(lambda frame: conform(frame, dict.fromkeys(transform.named(*NUMBERS), "number"))[0])
    sample = sample_rows(table, among)
    new = profile_of(table, transform, among, sample)
    whole = sample.reindex(columns=[item.name for item in transform.measured])
    rows = transform.encode(whole).take(np.arange(len(whole) if old.rules else 0))
    return Drift(old, new, find_drift(old, new, transform, rows))


def profile_with_rules(table: Frames, transform: Transform, among: Mask, learn_rules: bool = True) -> Profile:
    """Profile the masked rows, and learn the rules that hold in all of them."""
    profile = profile_of(table, transform, among, sample_rows(table, among))
    if not learn_rules or not transform.measured:
        return profile
    labels = among.astype(np.int32) - 1
    dataset = EncodedDataset(table.view(transform.encode), transform.scaler, labels, [None])
    return replace(profile, rules=learn_table_rules(dataset))


def table_as_reference(
    source: Input, settings: Settings, engine: Engine = serial_engine, known_roles: Mapping[Any, Role] = {}
) -> TrainingLayout:
    """Read and profile a table, which needs no target. Cells that cannot be read count as missing."""
    name, reading = name_of(source, "the reference"), reading_of(settings)
    table = open_input(source, settings, reading, None, engine)[0]
    among, columns = np.ones(len(table), bool), table.first.columns
    given = by_column(known_roles, columns) if known_roles else given_roles(settings, columns, name)
    numbers = number_columns(table.first)
    ranges = column_ranges(table, numbers, among).by_name(numbers)
    raise_if_invalid(infinity_failures(table, ranges), name, "A reference must have finite numbers.")
    given = {column: role for column, role in given.items() if role not in NUMBERS or column in ranges}
    roles = infer_roles(table.first.iloc[:INFERENCE_ROWS], ranges, given)
    for target in (column for column, role in roles.items() if role == "target"):
        table = table.view(partial(with_normalized_labels, target))
    transform = fit_transform(table, roles, among, ranges)
    profile = profile_with_rules(table, transform, among, settings.oversample.learn_rules)
    classes = [value for target in transform.named("target") for value in profile.columns[target].values]
    return TrainingLayout(transform, False, classes, reading, profile=profile)
