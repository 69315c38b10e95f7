"""Turns a problem's scored beams into what the student learns from them: Eqs. 7 and 8."""

import math

from usm.data.problem import Problem
from usm.equations.grammar import follows_paper_rules, is_grammatical
from usm.equations.notation import Notation, Tokens, from_tokens
from usm.equations.tree import evaluate
from usm.errors import EquationError
from usm.method.scoring import Score
from usm.settings import RewardSettings
from usm.training.job import Lesson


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


def pseudo_lesson(
    problem: Problem, score: Score, notation: Notation, settings: RewardSettings
) -> Lesson:
    """Eq. 8 as a weighted cross-entropy: the loss is -sum_k q_k R_k log P_student(y_k | x).

    q is the teacher's probability, renormalised over the beam. The paper's last line drops it,
    which is right for samples but spreads the student over five mostly wrong beams.
    """
    alpha, best = settings.alpha, max(score.log_probs)
    odds = [
        math.exp(each - best) if settings.weighting == "teacher" else 1 for each in score.log_probs
    ]
    shares = [each / sum(odds) for each in odds]
    rewards = [
        alpha * paraphrase
        + (1 - alpha) * grammar_reward(equation, notation, problem, settings.grammar)
        for equation, paraphrase in zip(score.equations, score.paraphrase_rewards, strict=True)
    ]
    return Lesson(
        problem,
        tuple(score.equations),
        weights=tuple(share * reward for share, reward in zip(shares, rewards, strict=True)),
        length=sum(share * len(each) for share, each in zip(shares, score.equations, strict=True)),
    )
