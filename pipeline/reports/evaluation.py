"""Put the outcome of `steelyard evaluate` into findings and tables, for the terminal and the pages."""

from ..modeling.metric_names import METRICS, clear_gain, judged_by
from ..settings.values import Objective
from .scores import (
    CLASS_HEADER,
    Finding,
    Scores,
    Table,
    broken_promises,
    change_in,
    class_lines,
    format_findings,
    label_of,
    score_line,
    score_lines,
    score_table,
    weighting,
    with_range,
)
from .templates import fill_template
from .terminal import format_table

LEFT_OUT = {
    "trained_on": "were trained on",
    "label_not_final": "are too new for their labels to be final",
    "unlabelled": "have no label",
    "invalid": "are invalid",
}


def findings(report: Scores) -> list[Finding]:
    """The conclusion, then which rows were scored, and then anything that limits it."""
    found = [_conclusion(report), Finding(_rows(report), False)]
    found += broken_promises(report, "model", "scored rows")
    found += [Finding(text, True) for text in report["warnings"]]
    return [*found, weighting(report)] if report["weighted_by"] else found


def _conclusion(report: Scores) -> Finding:
    objective = Objective.parse(report["objective"]).name
    key = judged_by(objective) if "against" in report else objective
    by = f"by the objective {report['objective']}"
    if report["model"][key] is None:
        return Finding(f"The model has no score {by} on these rows.", True)
    if "against" not in report:
        score = with_range(report["model"][key], report["intervals"]["model"][key])
        return Finding(f"The model's {METRICS[key].label} is {score}, {by}.", False)
    gain = clear_gain(report["intervals"]["difference"][key], key)
    if report["worse"] and gain >= 0:
        return Finding(
            f"The model is clearly worse than the other {by}, which only the other delivers.", True
        )
    words = {1: "clearly better than", -1: "clearly worse than", 0: "not clearly different from"}[gain]
    return Finding(
        f"The model is {words} the other {by}: {change_in(report, key, _sides(report))}.", gain < 0
    )


def _rows(report: Scores) -> str:
    rarest = min(report["classes"], key=report["classes"].get)
    text = f"Scored {report['rows']:,} rows, {report['classes'][rarest]:,} of them of class {rarest!r}."
    reasons = [f"{count:,} that {LEFT_OUT[why]}" for why, count in report["left_out"].items() if count]
    return f"{text} Left out {', and '.join(reasons)}." if reasons else text


def _sides(report: Scores) -> list[str]:
    return ["against", "model"] if "against" in report else ["model"]


def tables(report: Scores) -> list[Table]:
    """The scores, then each class's if there are over two, then each segment's if there are any."""
    found = [score_table(report, _sides(report), "scores")]
    if "per_class" in report:
        found.append((CLASS_HEADER, class_lines(*(report["per_class"][side] for side in _sides(report)))))
    return [*found, _segment_table(report)] if report["by"] is not None else found


def _segment_table(report: Scores) -> Table:
    """The model's main scores in each segment. Against another model, both models' objective instead."""
    objective = Objective.parse(report["objective"]).name
    rarest = min(report["classes"], key=report["classes"].get)
    paired = "against" in report
    keys = list(dict.fromkeys([objective, "recall", "precision", "roc_auc"]))
    compared = judged_by(objective)
    titles = [METRICS[key].label for key in keys]
    if paired:
        titles = [f"{label_of(compared, report)}: against", "model", "change", ""]
    rows = []
    for segment in report["segments"]:
        cells = [with_range(segment["model"][key], segment["intervals"]["model"][key]) for key in keys]
        if paired:
            line = score_line({**report, **segment}, compared, _sides(report))
            cells = [*line["sides"], line["change"], line["verdict"]]
        rows.append([segment["segment"], f"{segment['rows']:,}", f"{segment['classes'][rarest]:,}", *cells])
    return [report["by"], "rows", f"class {rarest}", *titles], rows


def format_evaluation(report: Scores) -> str:
    """The findings and tables as text."""
    blocks = [format_findings(findings(report)), *(format_table(*table) for table in tables(report))]
    return "\n\n".join("\n".join(block) for block in blocks)


def render_evaluation(report: Scores) -> str:
    """The findings and tables as a page."""
    return fill_template(
        "evaluation.html",
        report["table"],
        findings=findings(report),
        scores=score_lines(report, _sides(report)),
        sides=[side.capitalize() for side in _sides(report)],
        tables=tables(report)[1:],
    )
