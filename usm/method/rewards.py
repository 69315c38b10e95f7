"""Turns a problem's scored beams into what the student learns from them: Eqs. 7 and 8."""

import math

from usm.config.settings import RewardSettings
from usm.data.text.problem import Problem
from usm.equations.grammar import follows_paper_rules, is_grammatical
from usm.equations.notation import Notation, Tokens, from_tokens
from usm.equations.tree import evaluate
from usm.errors import EquationError
from usm.method.pseudo_labels import PseudoLabel
from usm.training.job import TrainingExample


def grammar_reward(equation: Tokens, notation: Notation, problem: Problem, rule: str) -> float:
    """Eq. 7: 1 for a valid equation, else 0."""
    if rule == "paper_rules":
        return float(follows_paper_rules(equation, notation))
    if rule == "parses":
        return float(is_grammatical(equation, notation, len(problem.quantities)))
    if rule == "executes":
        try:
            evaluate(from_tokens(equation, notation), problem.values)
        except EquationError:
            return 0.0
    return 1.0


def pseudo_example(
    problem: Problem, score: PseudoLabel, notation: Notation, settings: RewardSettings
) -> TrainingExample:
    """Eq. 8 as a weighted cross-entropy: the loss is -sum_k q_k R_k log P_student(y_k | x).

    q is the teacher's probability, renormalised over the beam. The paper's last line drops it,
    which is right for samples but spreads the student over five mostly wrong beams.
    """
    shares = _beam_shares(score, settings.weighting)
    rewards = {
        beam: settings.alpha * score.paraphrase_rewards[beam]
        + (1 - settings.alpha)
        * grammar_reward(score.equations[beam], notation, problem, settings.grammar)
        for beam in shares
    }
    return TrainingExample(
        problem,
        tuple(score.equations[beam] for beam in shares),
        weights=tuple(share * rewards[beam] for beam, share in shares.items()),
        length=sum(share * len(score.equations[beam]) for beam, share in shares.items()),
    )


def _beam_shares(score: PseudoLabel, weighting: str) -> dict[int, float]:
    if weighting == "best":
        return {score.best: 1.0}
    top = max(score.log_probs)
    odds = [math.exp(each - top) if weighting == "teacher" else 1 for each in score.log_probs]
    return {beam: each / sum(odds) for beam, each in enumerate(odds)}
