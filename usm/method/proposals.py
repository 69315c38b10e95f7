"""What the proposed labels add to a round: a selection of their own, and examples to learn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from usm.data.rows.answers import same_answer
from usm.data.splits.pool import Pool
from usm.data.text.problem import Example, Problem
from usm.inference.decoding import readings
from usm.inference.plausibility import Prior
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.selection import Selection
from usm.method.untrained import training_examples, with_frequent_symbols
from usm.method.weighing import Accepted
from usm.nn.solver import Candidate
from usm.nn.spec import SolverSpec
from usm.training.job import TrainingExample


def with_proposals(
    selection: Selection,
    accepted: Mapping[int, Accepted],
    pool: Pool,
    scores: Scores,
) -> Selection:
    """Select these too. A bare answer is learned by the likeliest beam that reaches it, if any."""
    kept = {place: each for place, each in accepted.items() if each.votes.equation}
    bare = [place for place in accepted if place not in kept]
    for place, problem, score in zip(
        bare, pool.take(bare), scores_at(scores.pool, bare), strict=True
    ):
        own, beams = accepted[place], list(map(Candidate, score.equations, score.log_probs))
        for each in readings(problem, beams, scores.notation, Prior()):
            if same_answer(each.value, own.votes.answer):
                kept[place] = own._replace(votes=own.votes._replace(equation=each.equation))
                break
    chosen = np.union1d(selection.chosen, np.array(list(kept), dtype=np.int64))
    return selection._replace(chosen=chosen, accepted=kept)


def overruling(accepted: Mapping[int, Accepted]) -> dict[int, Accepted]:
    """Those that are learned in place of the solver's own answer."""
    return {place: each for place, each in accepted.items() if not each.agrees}


def proposed_examples(
    start: SolverSpec, proposals: Sequence[tuple[Problem, Accepted]]
) -> tuple[SolverSpec, list[TrainingExample]]:
    """Return the solver with the symbols that they need, and them, weighed by their chances."""
    weighed = [
        (Example(problem, each.votes.equation), each.chance)
        for problem, each in proposals
        if each.votes.equation
    ]
    start = with_frequent_symbols(start, [], [[example for example, _ in weighed]])
    learnable = [pair for pair in weighed if not start.obstacle(pair[0])]
    examples = training_examples([example for example, _ in learnable], start)
    return start, [
        replace(each, weights=(chance,))
        for each, (_, chance) in zip(examples, learnable, strict=True)
    ]
