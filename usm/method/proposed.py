"""What the proposed labels add to a round: a selection of their own, and examples to learn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from usm.data.answers import same_answer
from usm.data.problem import Example, Problem
from usm.data.splits import TrainingData
from usm.equations.notation import Notation
from usm.inference.calibration import Calibration
from usm.inference.decoding import readings
from usm.inference.plausibility import Prior
from usm.method.pseudo_labels import scores_at
from usm.method.selection import Selection
from usm.method.strategies import Numbers
from usm.method.tables import StoredTable
from usm.method.teacher import training_examples, writing
from usm.method.weighing import LEVELS, Accepted, Evidence
from usm.nn.solver import Candidate
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample


class Referee:
    """`judge` turns the solver's confidence into the chance that it is right."""

    def __init__(self, data: TrainingData, judge: Calibration) -> None:
        self._data, self._judge = data, judge
        self._trust: Numbers | None = None
        self.levels: list[dict[str, Any]] = []  # for `result.json`

    def widen(self, selection: Selection, scores: StoredTable, notation: Notation) -> Selection:
        """Select besides each problem that has a proposal which is likelier right than not."""
        evidence = Evidence.of(self._data.proposals, scores, self._judge)
        if self._trust is None:  # a student would only confirm what it has learned
            self._trust = evidence.trust()
            counts = np.bincount(evidence.levels, minlength=len(LEVELS)).tolist()
            self.levels = [
                {"agreement": name, "answers": count, "estimated_accuracy": trust}
                for name, count, trust in zip(LEVELS, counts, self._trust.tolist(), strict=True)
                if count
            ]
        accepted = self._with_equations(evidence.accepted(self._trust), scores, notation)
        chosen = np.union1d(selection.chosen, np.array(list(accepted), dtype=np.int64))
        return selection._replace(chosen=chosen, accepted=accepted)

    def _with_equations(
        self, accepted: dict[int, Accepted], scores: StoredTable, notation: Notation
    ) -> dict[int, Accepted]:
        """A bare answer is learned by the likeliest beam that reaches it, or not at all."""
        bare = [place for place, each in accepted.items() if each.votes.equation is None]
        for place, problem, score in zip(
            bare, self._data.pool.take(bare), scores_at(scores, bare), strict=True
        ):
            own, beams = accepted.pop(place), list(map(Candidate, score.equations, score.log_probs))
            for each in readings(problem, beams, notation, Prior()):
                if same_answer(each.value, own.votes.answer):
                    accepted[place] = own._replace(votes=own.votes._replace(equation=each.equation))
                    break
        return accepted


def overruling(accepted: Mapping[int, Accepted]) -> dict[int, Accepted]:
    """Those that are learned in place of the solver's own answer."""
    return {place: each for place, each in accepted.items() if not each.agrees}


def proposed_examples(
    start: SolverSpec, proposals: Sequence[tuple[Problem, Accepted]]
) -> tuple[SolverSpec, list[TrainingExample]]:
    """Return the solver with the constants that they need, and them, weighed by their chances."""
    weighed = [
        (Example(problem, each.votes.equation), each.chance)
        for problem, each in proposals
        if each.votes.equation
    ]
    start = writing(start, [], [[example for example, _ in weighed]])
    learnable = [pair for pair in weighed if not start.obstacle(pair[0])]
    examples = training_examples([example for example, _ in learnable], start)
    return start, [
        replace(each, weights=(chance,))
        for each, (_, chance) in zip(examples, learnable, strict=True)
    ]
