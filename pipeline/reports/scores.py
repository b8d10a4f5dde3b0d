"""Put the train stage's scores into findings and tables, for the terminal and the pages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..modeling.metric_names import IDEAL, METRICS, clear_gain, falls_short, judged_by, ranking_loss
from ..settings.values import Objective
from .terminal import format_table, printable

Scores = Mapping[str, Any]  # as in scores.json
Interval = Mapping[str, float] | None  # `low` and `high`
Table = tuple[list[str], list[list[str]]]  # a header, and the rows under it

SIDES = "unbalanced", "balanced"
MOST_CLASSES = 20
CLASS_HEADER = ["class", "recall", "precision", "F-measure", "ROC AUC"]
COUNTS = {"flagged": "Rows flagged", "rightly_flagged": "Rows rightly flagged", "missed": "Rows missed"}
SHARE_LEEWAY = 1.5  # the factor by which the share flagged may differ from the top share without a warning


class Finding(NamedTuple):
    """A sentence or two that a person should read before trusting a model."""

    text: str
    warning: bool


def findings(scores: Scores) -> list[Finding]:
    """What came of training, the most important first. Empty if no model was trained."""
    if not scores.get("served"):
        return []
    found = [Finding(text, True) for text in scores["warnings"]]
    if not found:
        found += broken_promises(scores, scores["served"], "test rows")
    found += [_choice(scores), _test_result(scores)]
    if scores["refit"]:
        found.append(
            Finding("The saved model was refitted on all rows. The scores are from before that.", False)
        )
    if scores["weighted_by"]:
        found.append(weighting(scores))
    return found


def broken_promises(scores: Scores, side: str, rows: str) -> list[Finding]:
    """A warning if a model flags none of the scored `rows`, or clearly misses its precision or top share."""
    objective = Objective.parse(scores["objective"])
    wanted = objective.value or 0
    own = scores[side]
    intervals = scores["intervals"][side]
    if own["accuracy"] is None:
        return []
    if not scores["counts"][side]["flagged"]:
        return [Finding(f"The model flags none of the {rows}.", True)]
    if objective.name == "recall_at_precision" and falls_short(intervals["precision"], wanted):
        precision = with_range(own["precision"], intervals["precision"])
        return [Finding(f"A precision of {wanted:g} is not reached: on the {rows}, it is {precision}.", True)]
    if objective.name != "precision_at_top":
        return []
    share = intervals["alert_rate"]
    if share["low"] <= wanted * SHARE_LEEWAY and share["high"] >= wanted / SHARE_LEEWAY:
        return []
    text = (
        f"The model flags {own['alert_rate']:.1%} of the {rows}, and not the top {100 * wanted:g}%. "
        "Either many rows tie, or these rows differ from those that set its threshold."
    )
    return [Finding(text, True)]


def weighting(scores: Scores) -> Finding:
    """Say that the scores are weighted."""
    return Finding(f"Scores are weighted by {scores['weighted_by']!r}. The counts of rows are not.", False)


def _choice(scores: Scores) -> Finding:
    guard = scores["guard"]
    served = f"The {scores['served']} model is served ({scores['model']}, objective {scores['objective']})"
    rows = f"{guard['rows']:,} {guard['judged_on']} rows"
    if guard["outcome"] != "kept":
        reason = "flags no row"
        if guard["outcome"] == "worse":
            label = label_of(judged_by(Objective.parse(scores["objective"]).name), scores)
            figures = f"{guard['balanced']:.3f} against {guard['unbalanced']:.3f}"
            reason = f"is clearly worse on {rows}: {label} {figures}"
        tuned = " The served model's threshold was tuned for G-mean." if guard["tuned"] else ""
        return Finding(f"{served}, as the balanced one {reason}.{tuned}", True)
    if guard["difference"] is None:
        return Finding(
            f"{served}. Too few rows can be held out to check it against the unbalanced one.", True
        )
    if guard["roc_auc_lost"]:
        loss = f"ROC AUC {_signed(-guard['roc_auc_lost'], 3)}"
        advice = "`steelyard compare` shows whether a tuned threshold alone does better."
        return Finding(
            f"{served}, but it ranks {rows} worse than the unbalanced one ({loss}). {advice}", True
        )
    return Finding(f"{served}.", False)


def _test_result(scores: Scores) -> Finding:
    """Whether balancing gained by the objective, and whether it clearly harmed the ranking."""
    if not scores["test_rows"]:
        return Finding("There are no test rows, so the model has no scores.", False)
    rows = f"On {scores['test_rows']:,} test rows"
    key = judged_by(Objective.parse(scores["objective"]).name)
    differences = scores["intervals"]["difference"]
    if differences[key] is None:
        return Finding(f"{rows}, the models cannot be compared, as a class is missing.", True)
    gain = clear_gain(differences[key], key)
    result = {1: "balancing gained", -1: "balancing lost", 0: "balancing made no clear difference"}[gain]
    text = f"{rows}, {result}: {change_in(scores, key, SIDES)}."
    ranks_worse = ranking_loss(scores) is not None
    if ranks_worse:
        text += f" The balanced model ranks them worse: {change_in(scores, 'roc_auc', SIDES)}."
    elif gain > 0 and clear_gain(differences["roc_auc"], "roc_auc") <= 0:
        text += " It does not clearly rank the rows better."
    return Finding(text, scores["served"] == "balanced" and (gain < 0 or ranks_worse))


def change_in(scores: Scores, key: str, sides: Sequence[str]) -> str:
    """A score's change from the first of two models to the second, in words."""
    interval = scores["intervals"]["difference"][key]
    digits = _digits([interval])
    before, after = (f"{scores[side][key]:.{digits}f}" for side in sides)
    ends = _signed_range(interval, digits)
    return f"{label_of(key, scores)} went from {before} to {after} (95% interval of the change: {ends})"


def label_of(key: str, scores: Scores) -> str:
    """A score's name for people."""
    if key == IDEAL:
        return f"best possible {METRICS[Objective.parse(scores['objective']).name].label}"
    return METRICS[key].label


def score_lines(scores: Scores, sides: Sequence[str] = SIDES) -> list[dict[str, Any]]:
    """For each score and count: its value and interval under each model, and the change between two.

    `gain` is 1 or -1 if the last model is clearly better or worse, which needs an interval that excludes 0.
    """
    known = {key for side in sides for key, value in scores.get(side, {}).items() if value is not None}
    if not known & (METRICS.keys() - {"threshold"}):
        return []
    known |= {"precision"} & scores[sides[-1]].keys()  # its "n/a" shows that no row was flagged
    lines = [score_line(scores, key, sides) for key in METRICS if key in known]
    for key, name in COUNTS.items() if "counts" in scores else ():
        counts = [scores["counts"][side][key] for side in sides]
        cells = [f"{count:,}" for count in counts]
        change = f"{counts[-1] - counts[0]:+,}"
        lines.append({"name": name, "sides": cells, "change": change, "gain": 0, "verdict": ""})
    return lines


def score_line(scores: Scores, key: str, sides: Sequence[str]) -> dict[str, Any]:
    """One of `score_lines`."""
    label = label_of(key, scores)
    if scores.get("weighted_by") and key != "threshold":
        label = f"weighted {label}"
    intervals = {side: scores.get("intervals", {}).get(side, {}).get(key) for side in (*sides, "difference")}
    digits = _digits(intervals.values())
    values = [scores[side].get(key) for side in sides]
    cells = [with_range(scores[side].get(key), intervals[side], digits) for side in sides]
    change = "n/a" if None in values else _signed(values[-1] - values[0], digits)
    gain = clear_gain(intervals["difference"], key)
    verdict = ""
    if intervals["difference"]:
        change += f" ({_signed_range(intervals['difference'], digits)})"
        if METRICS[key].direction and round(values[-1] - values[0], digits):
            verdict = {1: "better", -1: "worse", 0: "within chance"}[gain]
    name = label[0].upper() + label[1:]
    return {"name": name, "sides": cells, "change": change, "gain": gain, "verdict": verdict}


def _digits(intervals: Iterable[Interval]) -> int:
    """The decimals that show the width of the narrowest interval, as for a Brier score of rare events."""
    widths = [one["high"] - one["low"] for one in intervals if one and one["high"] > one["low"]]
    narrowest = min(widths, default=1)
    return 3 if narrowest >= 0.003 else 4 if narrowest >= 0.0003 else 5


def _signed(change: float, digits: int) -> str:
    return f"{round(change, digits) + 0.0:+.{digits}f}"


def _signed_range(interval: Mapping[str, float], digits: int) -> str:
    return f"{_signed(interval['low'], digits)} to {_signed(interval['high'], digits)}"


def with_range(value: float | None, interval: Interval, digits: int = 3) -> str:
    """A score with its interval, if it has one."""
    if value is None:
        return "n/a"
    text = f"{value:.{digits}f}"
    return f"{text} ({interval['low']:.{digits}f} to {interval['high']:.{digits}f})" if interval else text


def class_lines(*models: Scores) -> list[list[str]]:
    """Each class's scores under each model. Of many classes, those with the last one's lowest recall."""
    last = models[-1]
    shown = sorted(last, key=lambda name: last[name]["recall"] or 0)[:MOST_CLASSES]
    return [
        [name, *(" to ".join(with_range(model[name][key], None) for model in models) for key in last[name])]
        for name in last
        if name in shown
    ]


def score_table(scores: Scores, sides: Sequence[str] = SIDES, title: str = "test rows") -> Table:
    """The scores as cells of text. With two models, the change between them follows."""
    paired = len(sides) == 2
    header = [f"{title}, with 95% intervals", *sides, *(["change", ""] if paired else [])]
    rows = []
    for line in score_lines(scores, sides):
        change = [line["change"], line["verdict"]] if paired else []
        rows.append([line["name"], *line["sides"], *change])
    return header, rows


def format_findings(found: Sequence[Finding]) -> list[str]:
    """The findings as lines for the terminal."""
    return [("Warning: " if one.warning else "") + printable(one.text) for one in found]


def format_scores(scores: Scores) -> list[str]:
    """The scores as tables of text, each after an empty line."""
    header, rows = score_table(scores)
    lines = ["", *format_table(header, rows)] if rows else []
    if by_class := scores.get("per_class"):
        lines += ["", *format_table(CLASS_HEADER, class_lines(*(by_class[side] for side in SIDES)))]
    return lines
