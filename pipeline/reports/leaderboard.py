"""Format the result of `steelyard compare` for the terminal."""

from collections.abc import Mapping
from typing import Any, get_args

from .._utils.yaml import dump_yaml
from ..modeling.metric_names import METRICS
from ..selection.leaderboard import signed
from ..settings import Metric
from .terminal import format_table, printable


def format_leaderboard(report: Mapping[str, Any]) -> str:
    """The table of candidates, the notes, the conclusion and the winner's settings."""
    metric, entries = report["metric"], report["candidates"]
    others = [name for name in get_args(Metric) if name != metric]
    lines = [
        [
            item["name"],
            _verdict(item, report["fits"]),
            signed(item["scores"][metric]).lstrip("+"),
            "" if item["kind"] == "plain" else signed(item["gain"]),
            *("-" if (mean := item["scores"][name]["mean"]) is None else f"{mean:.3f}" for name in others),
        ]
        for item in entries
    ]
    header = [
        "candidate",
        "fidelity",
        METRICS[metric].label,
        "gain",
        *(METRICS[name].label for name in others),
    ]
    notes = [*report["notes"], *(f"{item['name']}: {item['error']}" for item in entries if item["error"])]
    sections = [
        [
            f"{' and '.join(report['models']).capitalize()}, {report['repeats']} x {report['folds']} folds, "
            "scored on real rows. ± is a 95% interval; gain is over no balancing."
        ],
        format_table(header, lines, left=2),
        [f"Note: {printable(note)}" for note in notes],
        list(map(printable, report["conclusion"])),
        [f"# Winner: {printable(report['winner'])}. For params.yaml:", dump_yaml(report["params"]).rstrip()],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _verdict(item: Mapping[str, Any], fits: int) -> str:
    if item["error"]:
        return "error"
    if item["passed"]:
        return "pass" if item["kind"] == "sampled" else ""
    return f"FAIL in {fits - item['folds_passed']} of {fits}" if item["passed_on_whole"] else "FAIL"
