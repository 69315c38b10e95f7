"""What the proposed labels add to a round: a selection of their own."""

from collections.abc import Mapping

import numpy as np

from usm.data.splits.pool import Pool
from usm.equations.answer import same_answer
from usm.inference.decoding import evaluate_beams
from usm.inference.plausibility import Prior
from usm.method.pseudo_labels import Scores, scores_at
from usm.method.selection import Selection
from usm.method.weighing import Accepted
from usm.nn.solver import Candidate


def with_proposals(
    selection: Selection,
    accepted: Mapping[int, Accepted],
    pool: Pool,
    scores: Scores,
) -> Selection:
    """Add the accepted proposals. A bare answer takes the likeliest beam that gives it, if any."""
    kept = {place: proposal for place, proposal in accepted.items() if proposal.votes.equation}
    bare = [place for place in accepted if place not in kept]
    for place, problem, score in zip(
        bare, pool.take(bare), scores_at(scores.pool, bare), strict=True
    ):
        proposal, beams = accepted[place], list(map(Candidate, score.equations, score.log_probs))
        for beam in evaluate_beams(problem, beams, scores.notation, Prior()):
            if same_answer(beam.value, proposal.votes.answer):
                kept[place] = proposal._replace(
                    votes=proposal.votes._replace(equation=beam.equation)
                )
                break
    chosen = np.union1d(selection.chosen, np.array(list(kept), dtype=np.int64))
    return selection._replace(chosen=chosen, accepted=kept)


def overruling(accepted: Mapping[int, Accepted]) -> dict[int, Accepted]:
    """Return the proposals that are learned in place of the solver's own answer."""
    return {place: proposal for place, proposal in accepted.items() if not proposal.agrees}
