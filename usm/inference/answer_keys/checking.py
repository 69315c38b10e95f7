"""Says whether one given answer follows from its problem."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from usm.data.files.formats.records import RawRow
from usm.data.rows.labels import Conventions, read_labels
from usm.data.rows.row import Row
from usm.data.text.problem import Problem
from usm.data.text.reading_options import DecimalMark
from usm.equations.notation import to_text
from usm.equations.tree import fill
from usm.inference.answer_keys.evidence import Check, check, model_equations
from usm.inference.calibration import log_odds
from usm.inference.confidence import Signs, chance
from usm.inference.decoding import Solution
from usm.inference.predictor import ModelParts
from usm.inference.promises import Threshold

# The log-odds of a right key, where half of all keys are wrong. `benchmarks/check.py` fits them.
_WEIGHTS = {
    "agrees": 3.12,
    "log-odds of the confidence": 0.73,
    "differs": 1.12,
    "confidence": 1.6,
    "evidence": -0.54,
    "evidence by confidence": -0.56,
}
# The shares of wrong keys that a worksheet may have. Their prior is Beta(0.5, 2).
_SHARES = np.linspace(0.005, 0.995, 100)[:, None]
_LOG_PRIOR = np.log(_SHARES**-0.5 * (1 - _SHARES))[:, 0]


@dataclass(frozen=True)
class KeyCheck:
    """`chance_right` takes the key to be as likely wrong as right before the text is read.

    `equation` gives the key, and `solution` is the model's own. Where the key cannot be checked,
    `reason` says why.
    """

    solution: Solution
    chance_right: float | None = None
    equation: str | None = None
    reason: str | None = None
    is_contradicted: bool = field(default=False, repr=False)  # private

    @property
    def likelier(self) -> Solution | None:
        """The model's solution, if its answer is another and likelier than the key."""
        if not (self.is_contradicted and self.solution.exact):
            return None
        assert self.chance_right is not None and self.solution.confidence is not None
        for_solution = (1 - self.chance_right) * self.solution.confidence
        return self.solution if for_solution > self.chance_right else None

    def withheld_below(self, threshold: Threshold) -> "KeyCheck":
        """Private. A threshold withholds the model's own answer, and leaves the key's chance."""
        return replace(self, solution=threshold.applied(self.solution))

    def to_dict(self) -> dict[str, Any]:
        return self.solution.to_dict() | {
            "reason": self.reason or self.solution.reason,
            "chance_right": self.chance_right,
            "key_equation": self.equation,
            "likelier_answer": self.likelier.answer_text if self.likelier else None,
        }


def keyed_row(problem: Problem | str, key: Any, decimal_mark: DecimalMark | None) -> Row:
    """Read the key as a file's answer cell is read. A string says why there is no problem."""
    record = RawRow(1, {"answer": key})
    if isinstance(problem, str):
        return Row(record, "", reason=problem)
    row = Row(record, "", problem.text, problem)
    read_labels(
        row, Conventions(decimal_mark), answer=str(key) if isinstance(key, Fraction) else key
    )
    return row


def check_key(row: Row, solution: Solution, parts: ModelParts) -> KeyCheck:
    """`solution` is the model's for the row's problem, and must not have been withheld."""
    if row.problem and row.answer is None:
        return KeyCheck(solution, reason=row.warning or "the answer is empty")
    if not (row.problem and solution.exact):
        return KeyCheck(solution, reason=solution.reason)
    found = model_equations(row, solution, parts.for_language(row.problem.language))
    checked = check(row, solution, found)
    if checked.evidence is None:
        equation = solution.equation
    else:
        by_probability = sorted(solution.beams, key=lambda beam: -beam.probability)
        giving = [beam.equation for beam in by_probability if row.accepts(beam.value)]
        giving += [candidate.equation for candidate in found]
        equation = to_text(fill(giving[0], row.problem.values)) if giving else None
    is_contradicted = checked.evidence is not None
    is_computed = solution.confidence == 1 and not solution.signs  # a written-out sum
    right = float(not is_contradicted) if is_computed else chance(signs_of(checked), _WEIGHTS)
    return KeyCheck(solution, right, equation, is_contradicted=is_contradicted)


def signs_of(checked: Check) -> Signs:
    """The evidence comes from the beams, and counts for less where the confidence is low."""
    confidence, evidence = checked.solution.confidence or 0, checked.evidence
    if evidence is None:
        return {"agrees": 1, "log-odds of the confidence": log_odds(confidence)}
    return {
        "differs": 1,
        "confidence": confidence,
        "evidence": evidence,
        "evidence by confidence": evidence * confidence,
    }


def checked_together(checks: Sequence[KeyCheck]) -> list[KeyCheck]:
    """Allow for how many keys of one worksheet seem wrong, by Bayes' rule over that share.

    Among sound keys, a disagreement is likelier the model's fault.
    """
    places = [place for place, checked in enumerate(checks) if checked.chance_right is not None]
    alone = np.array([checks[place].chance_right for place in places])
    right = (1 - _SHARES) * alone  # [shares, keys]
    either = right + _SHARES * (1 - alone)
    posterior = _LOG_PRIOR + np.log(either).sum(axis=1)
    together = np.average(right / either, axis=0, weights=np.exp(posterior - posterior.max()))
    chances = dict(zip(places, together.tolist(), strict=True))
    return [replace(checked, chance_right=chances.get(at)) for at, checked in enumerate(checks)]
