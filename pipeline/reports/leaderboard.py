"""Format the result of `steelyard compare` for the terminal."""

from collections.abc import Mapping
from typing import Any

from .._utils.yaml import dump_yaml
from ..modeling.metric_names import METRICS
from ..selection.leaderboard import PLAIN, signed
from ..settings.values import MEASURES
from .scores import CLASS_HEADER, class_lines
from .templates import fill_template
from .terminal import format_table, printable


def leaderboard_table(report: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header, and a line of text for each candidate."""
    metric = report["objective"]
    others = ["recall", "precision", "average_precision"]
    if metric in (*MEASURES, "scorer"):
        others = [name for name in MEASURES if name != metric]
    # With a cost, every candidate but no balancing is at its best threshold already.
    shows_tuned = report["uses_threshold"] and metric != "cost"
    lines = [
        [
            item["name"],
            _verdict(item),
            signed(item["scores"][metric]).lstrip("+"),
            "" if item["kind"] == "plain" else signed(item["gain"]),
            *([_mean(item["tuned"])] if shows_tuned else []),
            *(_mean(item["scores"][name]) for name in others),
        ]
        for item in report["candidates"]
    ]
    header = ["candidate", "fidelity", METRICS[metric].label, "saving" if metric == "cost" else "gain"]
    if shows_tuned:
        header.append("at best threshold")
    return [*header, *(METRICS[name].label for name in others)], lines


def winner_by_class(report: Mapping[str, Any]) -> list[list[str]]:
    """With more than two classes, each one's scores from no balancing to the winner."""
    by_name = {item["name"]: item["per_class"] for item in report["candidates"]}
    return class_lines(by_name[PLAIN], by_name[report["winner"]]) if by_name[PLAIN] else []


def describe_folds(report: Mapping[str, Any]) -> str:
    """What was scored, and how to read the table."""
    models = " and ".join(report["models"])
    folds = f"{report['repeats']} x {report['folds']} folds"
    return f"Scored by {report['metric']} with {models}, on the real rows of {folds}. ± is a 95% interval."


def winners_params(report: Mapping[str, Any]) -> str:
    """The winner's settings as YAML."""
    winner = next(item for item in report["candidates"] if item["name"] == report["winner"])
    text = dump_yaml(report["params"]) if report["params"] else ""
    if winner["own_sampler"]:
        return f"# No setting gives this sampler. Pass it to BalancedClassifier as its balancer.\n{text}"
    return text


def format_leaderboard(report: Mapping[str, Any]) -> str:
    """The table of candidates, the notes, the conclusion and the winner's settings."""
    entries = report["candidates"]
    by_class = winner_by_class(report)
    notes = [*report["notes"], *(f"{item['name']}: {item['error']}" for item in entries if item["error"])]
    sections = [
        [printable(describe_folds(report))],
        format_table(*leaderboard_table(report), left=2),
        ["From no balancing to the winner:", *format_table(CLASS_HEADER, by_class)] if by_class else [],
        [f"Note: {printable(note)}" for note in notes],
        list(map(printable, report["conclusion"])),
        [f"# Winner: {printable(report['winner'])}. For params.yaml:", winners_params(report).rstrip()],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _mean(score: Mapping[str, Any]) -> str:
    return "-" if score["mean"] is None else f"{score['mean']:.3f}"


def _verdict(item: Mapping[str, Any]) -> str:
    fits = item["folds"]
    if item["error"]:
        return "error"
    if item["passed"]:
        return "pass" if item["kind"] == "sampled" else ""
    return "FAIL" if item["passed_on_whole"] is False else f"FAIL in {fits - item['folds_passed']} of {fits}"


def render_leaderboard(source: str, report: Mapping[str, Any]) -> str:
    """The same as an HTML page, with each candidate's gain and its interval drawn."""
    header, lines = leaderboard_table(report)
    gains = [(item["gain"]["mean"] or 0, item["gain"]["margin"] or 0) for item in report["candidates"]]
    low = min(mean - margin for mean, margin in gains)
    high = max(mean + margin for mean, margin in gains)
    values = {"header": header, "rows": list(zip(lines, gains, strict=True)), "low": low, "span": high - low}
    texts = {"about": describe_folds(report), "params": winners_params(report)}
    return fill_template(
        "comparison.html", source, report=report, per_class=winner_by_class(report), **values, **texts
    )
