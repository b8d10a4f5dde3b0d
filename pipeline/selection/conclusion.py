"""Say in plain words whether balancing helps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..modeling.metric_names import METRICS
from ..modeling.metrics import Scorer
from .candidates import BASELINES

Entry = dict[str, Any]
PLAIN, WEIGHTED, TUNED = (candidate.name for candidate in BASELINES)


@dataclass(frozen=True)
class Findings:
    """What a conclusion is drawn from. `gain(a, b)` is the mean and margin by which candidate a beats b."""

    scorer: Scorer
    negligible: float
    entries: Mapping[str, Entry]
    best: Entry | None  # among the candidates that change the rows and pass the check
    gain: Callable[[str, str], Entry]

    @property
    def balancing_helps(self) -> bool:
        """Whether it gives a clearly better model, and not just a moved threshold."""
        return bool(self.best and self._sign(self.best["gain_when_tuned"]) > 0)

    def conclusion(self) -> list[str]:
        """A few sentences, of which the first answers the question."""
        movable = self.scorer.uses_threshold
        lines = []
        if self.best is None:
            lines.append("No candidate that balances the rows passes the fidelity check.")
        else:
            name, lead = self.best["name"], self.best["gain_when_tuned"]
            answer = (
                "does not help here" if (lead["mean"] or 0) <= self.negligible else "is not shown to help"
            )
            condition = "with each at its own best threshold, " if movable else ""
            lines.append(
                f"Balancing {'helps' if self.balancing_helps else answer}: {condition}the best candidate, "
                f"{name}, is {self._against(lead, 'the real rows alone')}."
            )
            unmoved = self.best["gain"], self.gain(name, TUNED)
            if movable and self.scorer.objective.value is None and any(map(self._sign, unmoved)):
                moved = self._sign(self.best["gain"]) > 0 and not self.balancing_helps
                lines.append(
                    f"At the model's own threshold it is {self._against(self.best['gain'], PLAIN)}"
                    f"{', because balancing moves the threshold' if moved else ''}. It is then "
                    f"{self._against(unmoved[1], 'a tuned threshold')}."
                )
            if not self.entries[WEIGHTED]["error"] and self._sign(rival := self.gain(name, WEIGHTED)) < 0:
                lines.append(f"It is {self._against(rival, WEIGHTED)}.")
        if movable:
            lines.append(f"A tuned threshold alone is {self._against(self.entries[TUNED]['gain'], PLAIN)}.")
        return lines

    def _sign(self, gain: Entry) -> int:
        """1 or -1 if the difference exceeds its margin and is not negligible, and otherwise 0."""
        clear = gain["margin"] is not None and abs(gain["mean"]) > max(gain["margin"], self.negligible)
        return int(np.sign(gain["mean"])) if clear else 0

    def _against(self, gain: Entry, rival: str) -> str:
        words = {1: "clearly better than", -1: "clearly worse than", 0: "not clearly different from"}[
            self._sign(gain)
        ]
        label, direction = METRICS[self.scorer.objective.name]
        change = gain | {"mean": gain["mean"] and gain["mean"] * direction}
        return f"{words} {rival} ({label} {signed(change)})"


def signed(gain: Entry) -> str:
    """Format a gain with its sign and its margin."""
    if gain["mean"] is None:
        return "-"
    return f"{round(gain['mean'], 3) + 0.0:+.3f}" + (
        "" if gain["margin"] is None else f" ± {gain['margin']:.3f}"
    )
