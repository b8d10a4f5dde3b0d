"""Each report as Markdown for a pull request's comment: the verdicts first, then the figures behind them."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._utils.atomic import to_json
from . import evaluation, leaderboard
from .drift import drift_headline, drift_notes
from .headline import headline, other_notes
from .markup import MOST_ITEMS, Lines, bullets, document, section, table, text
from .scores import CLASS_HEADER, SIDES, Finding, Scores, class_lines, score_table

Report = Mapping[str, Any]
Change = Mapping[str, Any]  # with its `name`, and its values as `reference` and `new`

COUNTS = ("input", "test", "validation", "deleted", "synthetic", "output")


def run_markdown(report: Report, scores: Scores | None = None) -> str:
    """The report of `balance`, `check` or the stages, with the `scores` of the train stage if it ran."""
    drift = report.get("drift")
    failed = [bullets(report["problems"]), [text(report["advice"])] if report["advice"] else []]
    return document(
        f"Steelyard report on {report['input']}",
        _verdicts(headline(report, scores)),
        section("Why the check failed", *failed),
        section("Rows", _counts(report["classes"])),
        section("Drift", *_drift(drift)) if drift else [],
        section("Scores", *_scores(scores)) if scores and scores.get("served") else [],
        section("Changed from the reference", *_changes_since(drift, report)) if drift else [],
        section("Notes", bullets(other_notes(report))),
    )


def drift_markdown(report: Report) -> str:
    """The report of `diff`."""
    return document(
        "Steelyard drift report",
        _verdicts([Finding(drift_headline(report), bool(report["drifted"]))]),
        section("Drift", *_drift(report)),
        section("Changed from the reference", *_changes(report["counts"], report["settings"])),
    )


def evaluation_markdown(report: Report) -> str:
    """The report of `evaluate`."""
    return document(
        f"Steelyard evaluation on {report['table']}",
        _verdicts(evaluation.findings(report)),
        section("Scores", *(table(*cells) for cells in evaluation.tables(report))),
    )


def comparison_markdown(report: Report) -> str:
    """The report of `compare`."""
    errors = [f"{item['name']}: {item['error']}" for item in report["candidates"] if item["error"]]
    # An indented block is code, whatever its lines hold.
    params = [f"    {line}" for line in leaderboard.winners_params(report).splitlines()]
    return document(
        "Steelyard comparison",
        bullets(report["conclusion"]),
        section(
            "Candidates",
            [text(leaderboard.describe_folds(report))],
            table(*leaderboard.leaderboard_table(report), left=2),
        ),
        section("From no balancing to the winner", table(CLASS_HEADER, leaderboard.winner_by_class(report))),
        section("The winner's settings", params),
        section("Notes", bullets([*report["notes"], *errors])),
    )


MARKDOWN: dict[str, Callable[[Report], str]] = {
    "run": run_markdown,
    "drift": drift_markdown,
    "evaluation": evaluation_markdown,
    "comparison": comparison_markdown,
}


def _verdicts(found: Sequence[Finding]) -> Lines:
    """The main verdict in bold, and under it the others, with warnings marked."""
    main, *others = found
    lines = [f"- {'**Warning:** ' if one.warning else ''}{text(one.text)}" for one in others[:MOST_ITEMS]]
    if len(others) > MOST_ITEMS:
        lines.append(f"- and {len(others) - MOST_ITEMS:,} more")
    return [f"**{text(main.text)}**", "", *lines] if lines else [f"**{text(main.text)}**"]


def _counts(classes: Sequence[Mapping[str, Any]]) -> Lines:
    shown = [key for key in COUNTS if any(item.get(key) for item in classes)]
    return table(["class", *shown], [[str(item["class"]), *(item[key] for key in shown)] for item in classes])


def _drift(report: Report) -> list[Lines]:
    findings = [f"{item['column']!r}: {item['message']}." for item in report["findings"]]
    return [bullets(findings), bullets(drift_notes(report))]


def _scores(scores: Scores) -> list[Lines]:
    by_class = scores.get("per_class")
    per_class = class_lines(*(by_class[side] for side in SIDES)) if by_class else []
    return [table(*score_table(scores)), table(CLASS_HEADER, per_class)]


def _changes(counts: Sequence[Change], settings: Sequence[Change]) -> list[Lines]:
    count_rows = []
    for item in counts:
        before = item["reference"] or 0
        after = item["new"] or 0
        count_rows.append([item["name"], before, after, f"{after - before:+,}"])
    setting_rows = [[item["name"], _setting(item["reference"]), _setting(item["new"])] for item in settings]
    return [
        table(["rows", "reference", "new", "change"], count_rows),
        table(["setting", "reference", "new"], setting_rows),
    ]


def _setting(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _changes_since(drift: Report, report: Report) -> list[Lines]:
    """How a run's counts and settings differ from those of the release that is its reference."""
    release = drift.get("release")
    if not release:
        return []
    counts_then = _counts_by_name(release["classes"])
    counts_now = _counts_by_name(report["classes"])
    settings_then = _settings_by_name(release["settings"])
    settings_now = _settings_by_name(json.loads(to_json(report["settings"])))
    shared = [name for name in settings_now if name in settings_then]
    blocks = _changes(
        _differences(counts_then, counts_now, list(counts_then | counts_now)),
        _differences(settings_then, settings_now, shared),
    )
    return blocks if any(blocks) else [["The row counts and the settings of balancing are the same."]]


def _counts_by_name(classes: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    return {
        f"{key} rows of class {item['class']!r}": item[key]
        for item in classes
        for key in COUNTS
        if item.get(key)
    }


def _settings_by_name(tree: Mapping[str, Any]) -> dict[str, Any]:
    sections = {name: values for name, values in tree.items() if isinstance(values, dict)}
    dotted = {f"{name}.{key}": value for name, values in sections.items() for key, value in values.items()}
    return {"seed": tree["seed"]} | dotted


def _differences(then: Mapping[str, Any], now: Mapping[str, Any], names: Sequence[str]) -> list[Change]:
    changed = [name for name in names if then.get(name) != now.get(name)]
    return [{"name": name, "reference": then.get(name), "new": now.get(name)} for name in changed]
