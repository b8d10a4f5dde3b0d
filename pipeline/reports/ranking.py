"""The standings of `steelyard compare`, for the terminal."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML

from ..training.standings import LABELS, signed
from .terminal import columns, printable


def ranking(facts: Mapping[str, Any]) -> str:
    metric, entries = facts["metric"], facts["candidates"]
    others = [name for name in LABELS if name != metric]
    lines = [
        [
            item["name"],
            _verdict(item, facts["fits"]),
            signed(item["scores"][metric]).lstrip("+"),
            "" if item["kind"] == "plain" else signed(item["gain"]),
            *("-" if (mean := item["scores"][name]["mean"]) is None else f"{mean:.3f}" for name in others),
        ]
        for item in entries
    ]
    header = ["candidate", "fidelity", LABELS[metric], "gain", *(LABELS[name] for name in others)]
    notes = [*facts["notes"], *(f"{item['name']}: {item['error']}" for item in entries if item["error"])]
    sections = [
        [
            f"{' and '.join(facts['models']).capitalize()}, {facts['repeats']} x {facts['folds']} folds, "
            "scored on real rows. ± is a 95% interval; gain is over no balancing."
        ],
        columns(header, lines, left=2),
        [f"Note: {printable(note)}" for note in notes],
        list(map(printable, facts["conclusion"])),
        [f"# Winner: {printable(facts['winner'])}. For params.yaml:", _yaml(facts["params"])],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _verdict(item: Mapping[str, Any], fits: int) -> str:
    if item["error"]:
        return "error"
    if item["passed"]:
        return "pass" if item["kind"] == "sampled" else ""
    return f"FAIL in {fits - item['folds_passed']} of {fits}" if item["passed_on_whole"] else "FAIL"


def _yaml(params: Mapping[str, Any]) -> str:
    text = io.StringIO()
    YAML().dump(params, text)
    return text.getvalue().rstrip()
